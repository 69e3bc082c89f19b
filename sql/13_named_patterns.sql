-- The row that names each pattern, with its text. The lists of terms must meet it last, in a query of its own:
-- any join that came after them would copy them for each row.
CREATE OR REPLACE VIEW qpfdb_private.named_patterns AS
SELECT
    p.*,
    qpfdb_private.spelled(p.term_ids, t.spellings) AS pattern,
    list_select(t.texts, p.term_ids) AS items,
    qpfdb_private.spelled(p.term_ids, t.name_spellings) AS names
FROM (
    SELECT n.*, r.name AS run FROM qpfdb_private.new_patterns n JOIN qpfdb_private.runs r ON r.run_id = n.run_id
) p, qpfdb_private.term_lists t;

CREATE OR REPLACE VIEW qpfdb_private.later_rows AS
SELECT * FROM qpfdb_private.later_measures
UNION ALL BY NAME
SELECT * FROM qpfdb_private.later_supports;
