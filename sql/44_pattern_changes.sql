CREATE OR REPLACE VIEW pattern_changes AS
SELECT
    p.run,
    p.snapshot,
    p.pattern,
    CASE WHEN p.support IS NULL THEN 'lost' WHEN p.previous_support IS NULL THEN 'new' ELSE 'continuing' END AS status,
    p.support,
    p.previous_support,
    p.interesting_periods / p.periods AS periodic_ratio,
    p.previous_ratio AS previous_periodic_ratio,
    p.coverage,
    p.reals[p.places.weighted_support] AS weighted_support,
    p.names,
    p.segment
FROM qpfdb_private.pattern_rows p;

COMMENT ON VIEW pattern_changes IS 'One row per pattern in a snapshot or the one before it. Snapshots that overflowed are skipped.';
COMMENT ON COLUMN pattern_changes.run IS 'The run''s name.';
COMMENT ON COLUMN pattern_changes.snapshot IS 'The snapshot''s number in its run, from 1.';
COMMENT ON COLUMN pattern_changes.pattern IS 'The items joined by ", " and quoted as in CSV: the key across snapshots and runs.';
COMMENT ON COLUMN pattern_changes.status IS 'new, continuing or lost.';
COMMENT ON COLUMN pattern_changes.support IS 'Its support; NULL if lost.';
COMMENT ON COLUMN pattern_changes.previous_support IS 'Its support in the snapshot before; NULL if new.';
COMMENT ON COLUMN pattern_changes.periodic_ratio IS 'Its periodic ratio; NULL if lost.';
COMMENT ON COLUMN pattern_changes.previous_periodic_ratio IS 'Its periodic ratio in the snapshot before; NULL if new.';
COMMENT ON COLUMN pattern_changes.coverage IS 'Its coverage; NULL if lost.';
COMMENT ON COLUMN pattern_changes.weighted_support IS 'Its weighted support; NULL if lost, or unless the window is damped.';
COMMENT ON COLUMN pattern_changes.names IS 'The items'' names, spelled like pattern.';
COMMENT ON COLUMN pattern_changes.segment IS 'The value of the --by attribute; NULL in a run without one.';
