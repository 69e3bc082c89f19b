CREATE OR REPLACE VIEW pattern_measures AS
SELECT run, snapshot, segment, pattern, 'coverage' AS measure, coverage AS value
FROM qpfdb_private.pattern_details
WHERE coverage IS NOT NULL
UNION ALL
SELECT
    p.run,
    p.snapshot,
    p.segment,
    p.pattern,
    c.measure,
    CASE c.type
        WHEN 'real' THEN p.reals[c.place]
        WHEN 'amount' THEN p.integers[c.place] / 10000
        WHEN 'time' THEN p.integers[c.place] / 1000000
        ELSE p.integers[c.place]
    END AS value
FROM qpfdb_private.pattern_details p
JOIN (
    SELECT name AS run, unnest(column_names) AS measure, unnest(column_types) AS type,
        unnest(generate_series(1, len(column_names))) AS place
    FROM qpfdb_private.runs
) c ON c.run = p.run;

COMMENT ON VIEW pattern_measures IS 'One row per pattern and measure of its run, those of plugins included.';
COMMENT ON COLUMN pattern_measures.run IS 'The run''s name.';
COMMENT ON COLUMN pattern_measures.snapshot IS 'The snapshot''s number in its run, from 1.';
COMMENT ON COLUMN pattern_measures.segment IS 'The value of the --by attribute; NULL in a run without one.';
COMMENT ON COLUMN pattern_measures.pattern IS 'The items joined by ", " and quoted as in CSV: the key across snapshots and runs.';
COMMENT ON COLUMN pattern_measures.measure IS 'The name of the measure''s column.';
COMMENT ON COLUMN pattern_measures.value IS 'Its value; NULL if the pattern has none. A time is in seconds since 1970.';
