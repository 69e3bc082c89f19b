-- Each pattern in the snapshot where it appears, and in the later ones. A row without support is one just lost.
CREATE OR REPLACE VIEW qpfdb_private.pattern_rows AS
SELECT
    run, run_id, snapshot, segment_id, segment, transactions, time_kind, term_ids, pattern, items,
    coalesce(names, pattern) AS names, length, support::BIGINT AS support,
    interesting_periods::BIGINT AS interesting_periods, periods::BIGINT AS periods, periodicity,
    first_tid::BIGINT AS first_tid, last_tid::BIGINT AS last_tid, first_moment, last_moment, coverage, integers, reals,
    places, NULL::BIGINT AS previous_support, NULL::DOUBLE AS previous_ratio
FROM qpfdb_private.first_rows
UNION ALL
SELECT
    n.run, s.run_id, l.snapshot, s.segment_id, s.segment, s.transactions, s.time_kind, n.term_ids, n.pattern, n.items,
    coalesce(n.names, n.pattern), n.length, l.support, l.interesting_periods, l.periods, l.periodicity, l.first_tid,
    l.last_tid, l.first_moment, l.last_moment, l.coverage, l.integers, l.reals, s.places,
    l.previous_support, l.previous_ratio
FROM qpfdb_private.later_rows l
JOIN qpfdb_private.stream_patterns n ON n.run_id = l.run_id AND n.pattern_id = l.pattern_id
JOIN qpfdb_private.run_snapshots s
    ON s.run_id = l.run_id AND s.snapshot = l.snapshot AND s.segment_id = qpfdb_private.once_joined(n.segment_id, l.snapshot);

-- The columns of the view `patterns`, and the lists that hold the values of every measure but coverage.
CREATE OR REPLACE VIEW qpfdb_private.pattern_details AS
SELECT
    p.run,
    p.snapshot,
    p.pattern,
    p.items,
    p.length,
    p.support,
    p.support / p.transactions AS relative_support,
    p.interesting_periods,
    p.periods,
    p.interesting_periods / p.periods AS periodic_ratio,
    p.periodicity,
    p.first_tid,
    p.last_tid,
    CASE WHEN p.time_kind = 'timestamp' THEN make_timestamp(p.first_moment) END AS first_time,
    CASE WHEN p.time_kind = 'timestamp' THEN make_timestamp(p.last_moment) END AS last_time,
    CASE WHEN p.time_kind = 'integer' THEN p.first_moment END AS first_step,
    CASE WHEN p.time_kind = 'integer' THEN p.last_moment END AS last_step,
    p.coverage,
    p.integers[p.places.lability] AS lability,
    p.integers[p.places.seasons] AS seasons,
    p.integers[p.places.typical_gap] AS typical_gap,
    make_timestamp(p.integers[p.places.next_due]) AS next_due,
    p.integers[p.places.next_due_step] AS next_due_step,
    p.reals[p.places.all_confidence] AS all_confidence,
    p.reals[p.places.rare_share] AS rare_share,
    p.reals[p.places.lift] AS lift,
    p.reals[p.places.p_value] AS p_value,
    (p.integers[p.places.value]::DECIMAL(19, 0) * 0.0001)::DECIMAL(18, 4) AS value,
    p.reals[p.places.weighted_support] AS weighted_support,
    p.names,
    p.segment,
    p.integers,
    p.reals
FROM qpfdb_private.pattern_rows p
WHERE p.support IS NOT NULL;
