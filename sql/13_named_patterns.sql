-- Each pattern in the snapshot where it appears, with its text.
CREATE OR REPLACE VIEW qpfdb_private.first_rows AS
SELECT
    p.*,
    qpfdb_private.spelled(p.term_ids, t.spellings) AS pattern,
    list_select(t.texts, p.term_ids) AS items,
    qpfdb_private.named(p.term_ids, t.name_spellings) AS names
FROM (
    SELECT n.*, s.run, s.segment, s.transactions, s.time_kind, s.places
    FROM qpfdb_private.new_patterns n
    JOIN qpfdb_private.run_snapshots s
        ON s.run_id = n.run_id AND s.snapshot = n.snapshot AND s.segment_id = n.segment_id
) p, qpfdb_private.term_lists t;

-- The text of each pattern of a stream. It is spelled once, however many later rows refer to it.
CREATE OR REPLACE VIEW qpfdb_private.stream_patterns AS
SELECT
    p.*,
    qpfdb_private.spelled(p.term_ids, t.spellings) AS pattern,
    list_select(t.texts, p.term_ids) AS items,
    qpfdb_private.named(p.term_ids, t.name_spellings) AS names
FROM (
    SELECT r.name AS run, n.run_id, n.pattern_id, n.segment_id, n.term_ids, n.length
    FROM qpfdb_private.new_patterns n
    JOIN qpfdb_private.runs r ON r.run_id = n.run_id AND r.window_model IS NOT NULL
) p, qpfdb_private.term_lists t;

CREATE OR REPLACE VIEW qpfdb_private.later_rows AS
SELECT * FROM qpfdb_private.later_measures
UNION ALL BY NAME
SELECT * FROM qpfdb_private.later_supports;

-- A pattern's segment, as if it depended on the later row too. Otherwise a store that has a run with many segments
-- misleads DuckDB into joining each pattern of a stream with each of its snapshots first.
CREATE OR REPLACE MACRO qpfdb_private.once_joined(segment_id, snapshot) AS CASE WHEN snapshot > 0 THEN segment_id END;
