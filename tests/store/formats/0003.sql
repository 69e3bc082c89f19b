-- Written by `python -m tests.store.old_formats 0003`. Frozen once the format is released.
INSERT INTO qpfdb_private.checkpoints ("run_id", "snapshot", "first_tid", "last_tid", "next_pattern_id", "selected_tid", "baseline") VALUES
(2, 2, 4, 11, 12, 0, 2);
INSERT INTO qpfdb_private.datasets ("dataset_id", "name", "time_kind", "transactions", "items", "first_moment", "last_moment", "first_offset", "last_offset", "has_values", "attribute_names", "category_version", "has_names", "revision", "complete_through") VALUES
(1, 'shop', 'none', 12, 10, NULL, NULL, NULL, NULL, False, [], 0, False, 0, NULL);
INSERT INTO qpfdb_private.items ("dataset_id", "item_id", "item", "name", "category") VALUES
(1, 0, '"', NULL, NULL),
(1, 1, '007', NULL, NULL),
(1, 2, 'NULL', NULL, NULL),
(1, 3, 'a, b', NULL, NULL),
(1, 4, 'back\slash', NULL, NULL),
(1, 5, 'naïve ☃', NULL, NULL),
(1, 6, 'o''clock', NULL, NULL),
(1, 7, 'say "hi"', NULL, NULL),
(1, 8, 'two
lines', NULL, NULL),
(1, 9, 'x,', NULL, NULL);
INSERT INTO qpfdb_private.later_measures ("run_id", "snapshot", "pattern_id", "support", "interesting_periods", "periods", "periodicity", "first_tid", "last_tid", "first_moment", "last_moment", "coverage", "integers", "reals", "previous_support", "previous_ratio") VALUES
(2, 2, 0, 3, 3, 4, 4, 7, 11, NULL, NULL, '0.625', NULL, NULL, 5, '0.8333333333333334'),
(2, 2, 1, 3, 3, 4, 4, 5, 11, NULL, NULL, '0.75', NULL, NULL, 4, '1.0'),
(2, 2, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, '0.75'),
(2, 2, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 4, '1.0'),
(2, 2, 4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, '0.75'),
(2, 2, 5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, '0.75'),
(2, 2, 6, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, '0.75'),
(2, 2, 7, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, '0.75'),
(2, 2, 8, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, '0.75'),
(2, 2, 9, 3, 3, 4, 4, 6, 11, NULL, NULL, '0.625', NULL, NULL, 3, '1.0'),
(2, 2, 10, 4, 5, 5, 3, 5, 11, NULL, NULL, '0.875', NULL, NULL, 3, '1.0');
INSERT INTO qpfdb_private.new_patterns ("run_id", "snapshot", "pattern_id", "segment_id", "term_ids", "length", "support", "interesting_periods", "periods", "periodicity", "first_tid", "last_tid", "first_moment", "last_moment", "coverage", "integers", "reals") VALUES
(1, 1, 0, 0, [8], 1, 6, 7, 7, 3, 3, 12, NULL, NULL, '0.8333333333333334', NULL, NULL),
(1, 1, 1, 0, [9], 1, 6, 6, 7, 4, 1, 11, NULL, NULL, '0.9166666666666666', NULL, NULL),
(1, 1, 2, 0, [8, 9], 2, 3, 3, 4, 5, 3, 11, NULL, NULL, '0.6666666666666666', NULL, NULL),
(1, 1, 3, 0, [1], 1, 5, 5, 6, 4, 2, 11, NULL, NULL, '0.8333333333333334', NULL, NULL),
(1, 1, 4, 0, [1, 8], 2, 3, 3, 4, 6, 3, 11, NULL, NULL, '0.5833333333333334', NULL, NULL),
(1, 1, 5, 0, [1, 9], 2, 4, 3, 5, 4, 2, 11, NULL, NULL, '0.75', NULL, NULL),
(1, 1, 6, 0, [2], 1, 5, 5, 6, 5, 1, 12, NULL, NULL, '0.8333333333333334', NULL, NULL),
(1, 1, 7, 0, [2, 9], 2, 3, 2, 4, 5, 1, 7, NULL, NULL, '0.5833333333333334', NULL, NULL),
(1, 1, 8, 0, [5], 1, 5, 5, 6, 4, 1, 12, NULL, NULL, '0.9166666666666666', NULL, NULL),
(1, 1, 9, 0, [2, 5], 2, 3, 3, 4, 10, 1, 12, NULL, NULL, '0.4166666666666667', NULL, NULL),
(1, 1, 10, 0, [5, 9], 2, 3, 2, 4, 6, 1, 8, NULL, NULL, '0.5833333333333334', NULL, NULL),
(1, 1, 11, 0, [5, 8], 2, 3, 2, 4, 5, 5, 12, NULL, NULL, '0.5833333333333334', NULL, NULL),
(1, 1, 12, 0, [7], 1, 5, 5, 6, 4, 3, 12, NULL, NULL, '0.75', NULL, NULL),
(1, 1, 13, 0, [1, 7], 2, 3, 2, 4, 4, 3, 11, NULL, NULL, '0.6666666666666666', NULL, NULL),
(1, 1, 14, 0, [1, 7, 9], 3, 3, 2, 4, 4, 3, 11, NULL, NULL, '0.6666666666666666', NULL, NULL),
(1, 1, 15, 0, [7, 9], 2, 3, 2, 4, 4, 3, 11, NULL, NULL, '0.6666666666666666', NULL, NULL),
(1, 1, 16, 0, [7, 8], 2, 3, 3, 4, 8, 3, 12, NULL, NULL, '0.4166666666666667', NULL, NULL),
(1, 1, 17, 0, [4], 1, 4, 3, 5, 4, 4, 12, NULL, NULL, '0.6666666666666666', NULL, NULL),
(1, 1, 18, 0, [4, 8], 2, 3, 3, 4, 8, 8, 12, NULL, NULL, '0.4166666666666667', NULL, NULL),
(1, 1, 19, 0, [6], 1, 4, 3, 5, 4, 3, 12, NULL, NULL, '0.6666666666666666', NULL, NULL),
(1, 1, 20, 0, [6, 7], 2, 3, 2, 4, 5, 3, 12, NULL, NULL, '0.5833333333333334', NULL, NULL),
(1, 1, 21, 0, [6, 9], 2, 3, 2, 4, 4, 3, 8, NULL, NULL, '0.5833333333333334', NULL, NULL),
(1, 1, 22, 0, [6, 8], 2, 3, 2, 4, 5, 3, 12, NULL, NULL, '0.5833333333333334', NULL, NULL),
(1, 1, 23, 0, [3], 1, 3, 3, 4, 8, 1, 11, NULL, NULL, '0.5833333333333334', NULL, NULL),
(2, 1, 0, 0, [9], 1, 5, 5, 6, 4, 1, 8, NULL, NULL, '0.875', NULL, NULL),
(2, 1, 1, 0, [1], 1, 4, 5, 5, 2, 2, 7, NULL, NULL, '0.875', NULL, NULL),
(2, 1, 2, 0, [1, 9], 2, 3, 3, 4, 4, 2, 7, NULL, NULL, '0.75', NULL, NULL),
(2, 1, 3, 0, [5], 1, 4, 5, 5, 3, 1, 8, NULL, NULL, '1.0', NULL, NULL),
(2, 1, 4, 0, [5, 9], 2, 3, 3, 4, 6, 1, 8, NULL, NULL, '0.625', NULL, NULL),
(2, 1, 5, 0, [2], 1, 3, 3, 4, 5, 1, 7, NULL, NULL, '0.75', NULL, NULL),
(2, 1, 6, 0, [2, 9], 2, 3, 3, 4, 5, 1, 7, NULL, NULL, '0.75', NULL, NULL),
(2, 1, 7, 0, [6], 1, 3, 3, 4, 4, 3, 8, NULL, NULL, '0.625', NULL, NULL),
(2, 1, 8, 0, [6, 9], 2, 3, 3, 4, 4, 3, 8, NULL, NULL, '0.625', NULL, NULL),
(2, 1, 9, 0, [7], 1, 3, 4, 4, 3, 3, 7, NULL, NULL, '0.75', NULL, NULL),
(2, 1, 10, 0, [8], 1, 3, 4, 4, 3, 3, 8, NULL, NULL, '0.75', NULL, NULL),
(2, 2, 11, 0, [4], 1, 3, 3, 4, 4, 4, 9, NULL, NULL, '0.875', NULL, NULL);
INSERT INTO qpfdb_private.rule_sets ("run_id", "snapshot", "segment", "options") VALUES
(1, 1, NULL, '{"min_confidence": "0.7"}');
INSERT INTO qpfdb_private.rule_sides ("run_id", "snapshot", "segment_id", "side", "term_ids", "support") VALUES
(1, 1, 0, 0, [8], 6),
(1, 1, 0, 1, [9], 6),
(1, 1, 0, 2, [1], 5),
(1, 1, 0, 3, [1, 9], 4),
(1, 1, 0, 4, [7], 5),
(1, 1, 0, 5, [1, 7], 3),
(1, 1, 0, 6, [7, 9], 3),
(1, 1, 0, 7, [4], 4),
(1, 1, 0, 8, [6], 4);
INSERT INTO qpfdb_private.rules ("run_id", "snapshot", "lhs", "rhs", "support", "segment_id", "p_value") VALUES
(1, 1, 2, 1, 4, 0, '0.12121212121212173'),
(1, 1, 3, 4, 3, 0, '0.1515151515151517'),
(1, 1, 5, 1, 3, 0, '0.09090909090909073'),
(1, 1, 6, 2, 3, 0, '0.045454545454545525'),
(1, 1, 7, 0, 3, 0, '0.27272727272727243'),
(1, 1, 8, 0, 3, 0, '0.27272727272727243'),
(1, 1, 8, 1, 3, 0, '0.27272727272727243'),
(1, 1, 8, 4, 3, 0, '0.1515151515151517');
INSERT INTO qpfdb_private.runs ("run_id", "name", "dataset_id", "miner", "created_at", "criteria", "column_names", "column_types", "miner_options", "window_model", "window_options", "keep", "publish", "inputs") VALUES
(1, 'batch', 1, 'eclat', '2027-01-04 14:32:43.906271', '{"max_period": "3", "min_ratio": "0.5", "min_support": "25%"}', [], [], '{}', NULL, '{"span": {"end": null, "first": null, "first_offset": null, "last": null, "last_offset": null, "start": null}}', NULL, NULL, '{}'),
(2, 'live', 1, 'eclat', '2027-01-04 14:32:44.347197', '{"max_period": "3", "min_ratio": "0.5", "min_support": "3"}', [], [], '{}', 'sliding', '{"pane_size": "3", "window_size": "8"}', NULL, NULL, '{}');
INSERT INTO qpfdb_private.snapshots ("run_id", "snapshot", "first_tid", "last_tid", "start_moment", "end_moment", "idle_start", "idle_end", "first_moment", "last_moment", "transactions", "null_transactions", "min_count", "max_period_ticks", "tick_unit", "patterns", "new", "lost", "segment", "segment_id", "status", "revised_at", "drift", "mark") VALUES
(1, 1, 1, 12, NULL, NULL, True, True, NULL, NULL, 12, 3, 3, 3, 'tid', 24, 24, 0, NULL, 0, 'complete', NULL, NULL, NULL),
(2, 1, 1, 8, NULL, NULL, True, True, NULL, NULL, 8, 2, 3, 3, 'tid', 11, 11, 0, NULL, 0, 'complete', NULL, NULL, NULL),
(2, 2, 4, 11, NULL, NULL, True, True, NULL, NULL, 8, 3, 3, 3, 'tid', 5, 1, 7, NULL, 0, 'complete', NULL, NULL, NULL);
INSERT INTO qpfdb_private.terms ("term_id", "dataset_id", "level", "text", "name") VALUES
(1, 1, 'item', '"', NULL),
(2, 1, 'item', 'NULL', NULL),
(3, 1, 'item', 'a, b', NULL),
(4, 1, 'item', 'back\slash', NULL),
(5, 1, 'item', 'naïve ☃', NULL),
(6, 1, 'item', 'o''clock', NULL),
(7, 1, 'item', 'say "hi"', NULL),
(8, 1, 'item', 'two
lines', NULL),
(9, 1, 'item', 'x,', NULL);
INSERT INTO qpfdb_private.tidlists ("dataset_id", "item_id", "first_tid", "last_tid", "support", "tids") VALUES
(1, 0, 1, 12, 5, [2, 3, 5, 7, 11]),
(1, 1, 1, 12, 2, [7, 11]),
(1, 2, 1, 12, 5, [1, 2, 7, 10, 12]),
(1, 3, 1, 12, 3, [1, 9, 11]),
(1, 4, 1, 12, 4, [4, 8, 9, 12]),
(1, 5, 1, 12, 5, [1, 2, 5, 8, 12]),
(1, 6, 1, 12, 4, [3, 7, 8, 12]),
(1, 7, 1, 12, 5, [3, 6, 7, 11, 12]),
(1, 8, 1, 12, 6, [3, 5, 8, 9, 11, 12]),
(1, 9, 1, 12, 6, [1, 2, 3, 7, 8, 11]);
INSERT INTO qpfdb_private.transactions ("dataset_id", "tid", "label", "moment", "size", "item_ids", "utc_offset", "source_id") VALUES
(1, 1, NULL, NULL, 4, [2, 3, 5, 9], NULL, NULL),
(1, 2, NULL, NULL, 4, [0, 2, 5, 9], NULL, NULL),
(1, 3, NULL, NULL, 5, [0, 6, 7, 8, 9], NULL, NULL),
(1, 4, NULL, NULL, 1, [4], NULL, NULL),
(1, 5, NULL, NULL, 3, [0, 5, 8], NULL, NULL),
(1, 6, NULL, NULL, 1, [7], NULL, NULL),
(1, 7, NULL, NULL, 6, [0, 1, 2, 6, 7, 9], NULL, NULL),
(1, 8, NULL, NULL, 5, [4, 5, 6, 8, 9], NULL, NULL),
(1, 9, NULL, NULL, 3, [3, 4, 8], NULL, NULL),
(1, 10, NULL, NULL, 1, [2], NULL, NULL),
(1, 11, NULL, NULL, 6, [0, 1, 3, 7, 8, 9], NULL, NULL),
(1, 12, NULL, NULL, 6, [2, 4, 5, 6, 7, 8], NULL, NULL);
