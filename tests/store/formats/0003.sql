-- Written by `python -m tests.store.old_formats 0003`. Frozen once the format is released.
INSERT INTO qpfdb_private.checkpoints ("run_id", "snapshot", "first_tid", "last_tid", "next_node") VALUES
(2, 2, 4, 11, 12);
INSERT INTO qpfdb_private.datasets ("dataset_id", "name", "time_kind", "transactions", "items", "first_moment", "last_moment", "first_offset", "last_offset", "has_values", "attribute_names", "category_version") VALUES
(1, 'shop', 'none', 12, 10, NULL, NULL, NULL, NULL, False, [], 0);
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
INSERT INTO qpfdb_private.patterns ("run_id", "pattern", "length", "support", "interesting_periods", "periods", "periodicity", "first_tid", "last_tid", "first_moment", "last_moment") VALUES
(1, '""""', 1, 5, 5, 6, 4, 2, 11, NULL, NULL),
(1, '"""", "say ""hi"""', 2, 3, 2, 4, 4, 3, 11, NULL, NULL),
(1, '"""", "say ""hi""", "x,"', 3, 3, 2, 4, 4, 3, 11, NULL, NULL),
(1, '"""", "x,"', 2, 4, 3, 5, 4, 2, 11, NULL, NULL),
(1, '"""", two
lines', 2, 3, 3, 4, 6, 3, 11, NULL, NULL),
(1, '"a, b"', 1, 3, 3, 4, 8, 1, 11, NULL, NULL),
(1, '"say ""hi"""', 1, 5, 5, 6, 4, 3, 12, NULL, NULL),
(1, '"say ""hi""", "x,"', 2, 3, 2, 4, 4, 3, 11, NULL, NULL),
(1, '"say ""hi""", two
lines', 2, 3, 3, 4, 8, 3, 12, NULL, NULL),
(1, '"x,"', 1, 6, 6, 7, 4, 1, 11, NULL, NULL),
(1, 'NULL', 1, 5, 5, 6, 5, 1, 12, NULL, NULL),
(1, 'NULL, "x,"', 2, 3, 2, 4, 5, 1, 7, NULL, NULL),
(1, 'NULL, naïve ☃', 2, 3, 3, 4, 10, 1, 12, NULL, NULL),
(1, 'back\slash', 1, 4, 3, 5, 4, 4, 12, NULL, NULL),
(1, 'back\slash, two
lines', 2, 3, 3, 4, 8, 8, 12, NULL, NULL),
(1, 'naïve ☃', 1, 5, 5, 6, 4, 1, 12, NULL, NULL),
(1, 'naïve ☃, "x,"', 2, 3, 2, 4, 6, 1, 8, NULL, NULL),
(1, 'naïve ☃, two
lines', 2, 3, 2, 4, 5, 5, 12, NULL, NULL),
(1, 'o''clock', 1, 4, 3, 5, 4, 3, 12, NULL, NULL),
(1, 'o''clock, "say ""hi"""', 2, 3, 2, 4, 5, 3, 12, NULL, NULL),
(1, 'o''clock, "x,"', 2, 3, 2, 4, 4, 3, 8, NULL, NULL),
(1, 'o''clock, two
lines', 2, 3, 2, 4, 5, 3, 12, NULL, NULL),
(1, 'two
lines', 1, 6, 7, 7, 3, 3, 12, NULL, NULL),
(1, 'two
lines, "x,"', 2, 3, 3, 4, 5, 3, 11, NULL, NULL);
INSERT INTO qpfdb_private.rule_sides ("run_id", "snapshot", "side", "pattern", "support") VALUES
(1, 1, 0, 'two
lines', 6),
(1, 1, 1, '"x,"', 6),
(1, 1, 2, '""""', 5),
(1, 1, 3, '"""", "x,"', 4),
(1, 1, 4, '"say ""hi"""', 5),
(1, 1, 5, '"""", "say ""hi"""', 3),
(1, 1, 6, '"say ""hi""", "x,"', 3),
(1, 1, 7, 'back\slash', 4),
(1, 1, 8, 'o''clock', 4);
INSERT INTO qpfdb_private.rules ("run_id", "snapshot", "lhs", "rhs", "support") VALUES
(1, 1, 2, 1, 4),
(1, 1, 3, 4, 3),
(1, 1, 5, 1, 3),
(1, 1, 6, 2, 3),
(1, 1, 7, 0, 3),
(1, 1, 8, 0, 3),
(1, 1, 8, 1, 3),
(1, 1, 8, 4, 3);
INSERT INTO qpfdb_private.runs ("run_id", "name", "dataset_id", "miner", "created_at", "min_support", "max_period", "min_ratio", "screen_nulls", "skip_idle", "min_length", "max_length", "require", "exclude", "closed", "maximal", "top", "max_patterns", "window_model", "window_size", "pane_size", "keep", "publish", "inputs") VALUES
(1, 'batch', 1, 'eclat', '2027-01-04 11:50:07.646874', '25%', '3', '0.5', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
(2, 'live', 1, 'eclat', '2027-01-04 11:50:08.061781', '3', '3', '0.5', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'sliding', '8', '3', NULL, NULL, NULL);
INSERT INTO qpfdb_private.snapshots ("run_id", "snapshot", "first_tid", "last_tid", "start_moment", "end_moment", "idle_start", "idle_end", "first_moment", "last_moment", "transactions", "null_transactions", "min_count", "max_period_ticks", "tick_unit", "patterns", "new", "lost") VALUES
(1, 1, 1, 12, NULL, NULL, True, True, NULL, NULL, 12, 3, 3, 3, 'tid', 24, 24, 0),
(2, 1, 1, 8, NULL, NULL, True, True, NULL, NULL, 8, 2, 3, 3, 'tid', 11, 11, 0),
(2, 2, 4, 11, NULL, NULL, True, True, NULL, NULL, 8, 3, 3, 3, 'tid', 5, 1, 7);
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
INSERT INTO qpfdb_private.tree_measures ("run_id", "snapshot", "node", "support", "interesting_periods", "periods", "periodicity", "first_tid", "last_tid", "first_moment", "last_moment", "previous_support", "previous_interesting_periods", "previous_periods") VALUES
(2, 1, 0, 5, 5, 6, 4, 1, 8, NULL, NULL, NULL, NULL, NULL),
(2, 1, 1, 4, 5, 5, 2, 2, 7, NULL, NULL, NULL, NULL, NULL),
(2, 1, 2, 3, 3, 4, 4, 2, 7, NULL, NULL, NULL, NULL, NULL),
(2, 1, 3, 4, 5, 5, 3, 1, 8, NULL, NULL, NULL, NULL, NULL),
(2, 1, 4, 3, 3, 4, 6, 1, 8, NULL, NULL, NULL, NULL, NULL),
(2, 1, 5, 3, 3, 4, 5, 1, 7, NULL, NULL, NULL, NULL, NULL),
(2, 1, 6, 3, 3, 4, 5, 1, 7, NULL, NULL, NULL, NULL, NULL),
(2, 1, 7, 3, 3, 4, 4, 3, 8, NULL, NULL, NULL, NULL, NULL),
(2, 1, 8, 3, 3, 4, 4, 3, 8, NULL, NULL, NULL, NULL, NULL),
(2, 1, 9, 3, 4, 4, 3, 3, 7, NULL, NULL, NULL, NULL, NULL),
(2, 1, 10, 3, 4, 4, 3, 3, 8, NULL, NULL, NULL, NULL, NULL),
(2, 2, 0, 3, 3, 4, 4, 7, 11, NULL, NULL, 5, 5, 6),
(2, 2, 1, 3, 3, 4, 4, 5, 11, NULL, NULL, 4, 5, 5),
(2, 2, 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, 3, 4),
(2, 2, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 4, 5, 5),
(2, 2, 4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, 3, 4),
(2, 2, 5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, 3, 4),
(2, 2, 6, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, 3, 4),
(2, 2, 7, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, 3, 4),
(2, 2, 8, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 3, 3, 4),
(2, 2, 9, 3, 3, 4, 4, 6, 11, NULL, NULL, 3, 4, 4),
(2, 2, 10, 4, 5, 5, 3, 5, 11, NULL, NULL, 3, 4, 4),
(2, 2, 11, 3, 3, 4, 4, 4, 9, NULL, NULL, NULL, NULL, NULL);
INSERT INTO qpfdb_private.tree_nodes ("run_id", "node", "pattern", "length") VALUES
(2, 0, '"x,"', 1),
(2, 1, '""""', 1),
(2, 2, '"""", "x,"', 2),
(2, 3, 'naïve ☃', 1),
(2, 4, 'naïve ☃, "x,"', 2),
(2, 5, 'NULL', 1),
(2, 6, 'NULL, "x,"', 2),
(2, 7, 'o''clock', 1),
(2, 8, 'o''clock, "x,"', 2),
(2, 9, '"say ""hi"""', 1),
(2, 10, 'two
lines', 1),
(2, 11, 'back\slash', 1);
