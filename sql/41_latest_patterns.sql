CREATE OR REPLACE VIEW latest_patterns AS
SELECT p.*
FROM patterns p
SEMI JOIN (SELECT run, max(snapshot) AS snapshot FROM qpfdb_private.run_snapshots GROUP BY run) newest
    ON newest.run = p.run AND newest.snapshot = p.snapshot;

COMMENT ON VIEW latest_patterns IS 'One row per pattern in the newest snapshot of a run.';
COMMENT ON COLUMN latest_patterns.run IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.snapshot IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.pattern IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.items IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.length IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.support IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.relative_support IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.interesting_periods IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.periods IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.periodic_ratio IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.periodicity IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.first_tid IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.last_tid IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.first_time IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.last_time IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.first_step IS 'As in patterns.';
COMMENT ON COLUMN latest_patterns.last_step IS 'As in patterns.';
