CREATE OR REPLACE VIEW latest_patterns AS
SELECT p.*
FROM patterns p
SEMI JOIN (
    SELECT r.name AS run, max(s.snapshot) AS snapshot
    FROM qpfdb_private.snapshots s JOIN qpfdb_private.runs r ON r.run_id = s.run_id GROUP BY r.name
) newest
    ON newest.run = p.run AND newest.snapshot = p.snapshot;

COMMENT ON VIEW latest_patterns IS 'One row per pattern in the newest snapshot of a run.';
COMMENT ON COLUMN latest_patterns.run IS 'The run''s name.';
COMMENT ON COLUMN latest_patterns.snapshot IS 'The snapshot''s number in its run, from 1.';
COMMENT ON COLUMN latest_patterns.pattern IS 'The items joined by ", " and quoted as in CSV: the key across snapshots and runs.';
COMMENT ON COLUMN latest_patterns.items IS 'The items, in code-point order.';
COMMENT ON COLUMN latest_patterns.length IS 'How many items it has.';
COMMENT ON COLUMN latest_patterns.support IS 'How many transactions hold all of them.';
COMMENT ON COLUMN latest_patterns.relative_support IS 'Support as a share of the snapshot''s transactions.';
COMMENT ON COLUMN latest_patterns.interesting_periods IS 'How many periods are at most max_period. NULL, like all up to coverage, in a run without one.';
COMMENT ON COLUMN latest_patterns.periods IS 'How many periods it has: one more than the ticks it occurs on.';
COMMENT ON COLUMN latest_patterns.periodic_ratio IS 'Interesting periods as a share of all.';
COMMENT ON COLUMN latest_patterns.periodicity IS 'The longest period, in ticks.';
COMMENT ON COLUMN latest_patterns.first_tid IS 'The transaction of its first occurrence.';
COMMENT ON COLUMN latest_patterns.last_tid IS 'The transaction of its last occurrence.';
COMMENT ON COLUMN latest_patterns.first_time IS 'The time of its first occurrence, if times are dates.';
COMMENT ON COLUMN latest_patterns.last_time IS 'The time of its last occurrence, if times are dates.';
COMMENT ON COLUMN latest_patterns.first_step IS 'The time of its first occurrence, if times are integers.';
COMMENT ON COLUMN latest_patterns.last_step IS 'The time of its last occurrence, if times are integers.';
COMMENT ON COLUMN latest_patterns.coverage IS 'The share of the window''s ticks that have an occurrence within the period up to them.';
COMMENT ON COLUMN latest_patterns.lability IS 'The most ticks by which it falls behind the period. NULL, like all up to value, unless the run measures it.';
COMMENT ON COLUMN latest_patterns.seasons IS 'How many seasons it has. The view pattern_seasons lists them.';
COMMENT ON COLUMN latest_patterns.typical_gap IS 'The lower median of the gaps between its occurrences, in ticks. NULL if it occurs on only one.';
COMMENT ON COLUMN latest_patterns.next_due IS 'The start of the tick that long after its last occurrence, if ticks are dates.';
COMMENT ON COLUMN latest_patterns.next_due_step IS 'That tick, if ticks are integer times or tids.';
COMMENT ON COLUMN latest_patterns.all_confidence IS 'Support as a share of its commonest item''s.';
COMMENT ON COLUMN latest_patterns.rare_share IS 'Support as a share of its rarest item''s.';
COMMENT ON COLUMN latest_patterns.lift IS 'The lowest lift over its splits into two parts. NULL for one item.';
COMMENT ON COLUMN latest_patterns.p_value IS 'The highest one-sided Fisher p-value over those splits. NULL for one item.';
COMMENT ON COLUMN latest_patterns.value IS 'The sum of its own items'' values in the transactions that hold it.';
COMMENT ON COLUMN latest_patterns.weighted_support IS 'The weight of its transactions as a share of the weight of all. NULL unless the window is damped.';
COMMENT ON COLUMN latest_patterns.names IS 'The items'' names, spelled like pattern. An item without a name stands for itself.';
COMMENT ON COLUMN latest_patterns.segment IS 'The value of the --by attribute; NULL in a run without one.';
