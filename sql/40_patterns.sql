CREATE OR REPLACE VIEW patterns AS
SELECT * EXCLUDE (integers, reals) FROM qpfdb_private.pattern_details;

COMMENT ON VIEW patterns IS 'One row per pattern in a snapshot.';
COMMENT ON COLUMN patterns.run IS 'The run''s name.';
COMMENT ON COLUMN patterns.snapshot IS 'The snapshot''s number in its run, from 1.';
COMMENT ON COLUMN patterns.pattern IS 'The items joined by ", " and quoted as in CSV: the key across snapshots and runs.';
COMMENT ON COLUMN patterns.items IS 'The items, in code-point order.';
COMMENT ON COLUMN patterns.length IS 'How many items it has.';
COMMENT ON COLUMN patterns.support IS 'How many transactions hold all of them.';
COMMENT ON COLUMN patterns.relative_support IS 'Support as a share of the snapshot''s transactions.';
COMMENT ON COLUMN patterns.interesting_periods IS 'How many periods are at most max_period. NULL, like all up to coverage, in a run without one.';
COMMENT ON COLUMN patterns.periods IS 'How many periods it has: one more than the ticks it occurs on.';
COMMENT ON COLUMN patterns.periodic_ratio IS 'Interesting periods as a share of all.';
COMMENT ON COLUMN patterns.periodicity IS 'The longest period, in ticks.';
COMMENT ON COLUMN patterns.first_tid IS 'The transaction of its first occurrence.';
COMMENT ON COLUMN patterns.last_tid IS 'The transaction of its last occurrence.';
COMMENT ON COLUMN patterns.first_time IS 'The time of its first occurrence, if times are dates.';
COMMENT ON COLUMN patterns.last_time IS 'The time of its last occurrence, if times are dates.';
COMMENT ON COLUMN patterns.first_step IS 'The time of its first occurrence, if times are integers.';
COMMENT ON COLUMN patterns.last_step IS 'The time of its last occurrence, if times are integers.';
COMMENT ON COLUMN patterns.coverage IS 'The share of the window''s ticks that have an occurrence within the period up to them.';
COMMENT ON COLUMN patterns.names IS 'The items'' names, spelled like pattern. An item without a name stands for itself.';
COMMENT ON COLUMN patterns.segment IS 'The value of the --by attribute; NULL in a run without one.';
