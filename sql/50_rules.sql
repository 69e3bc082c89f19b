CREATE OR REPLACE VIEW qpfdb_private.named_sides AS
SELECT
    p.*,
    qpfdb_private.spelled(p.term_ids, t.spellings) AS pattern,
    list_select(t.texts, p.term_ids) AS items,
    qpfdb_private.named(p.term_ids, t.name_spellings) AS names
FROM qpfdb_private.rule_sides p, qpfdb_private.term_lists t;

CREATE OR REPLACE VIEW rules AS
SELECT
    s.run,
    s.snapshot,
    a.pattern AS lhs,
    b.pattern AS rhs,
    a.items AS lhs_items,
    b.items AS rhs_items,
    r.support::BIGINT AS support,
    r.support / s.transactions AS relative_support,
    a.support AS lhs_support,
    b.support AS rhs_support,
    r.support / a.support AS confidence,
    (r.support * s.transactions) / (a.support * b.support) AS lift,
    (r.support * s.transactions - a.support * b.support) / (s.transactions * s.transactions) AS leverage,
    CASE
        WHEN r.support = a.support THEN 'infinity'::DOUBLE
        ELSE ((s.transactions - b.support) * a.support) / (s.transactions * (a.support - r.support))
    END AS conviction,
    coalesce(a.names, a.pattern) AS lhs_names,
    coalesce(b.names, b.pattern) AS rhs_names,
    s.segment,
    r.p_value
FROM qpfdb_private.rules r
JOIN qpfdb_private.run_snapshots s ON s.run_id = r.run_id AND s.snapshot = r.snapshot AND s.segment_id = r.segment_id
-- With plain equalities, DuckDB may join the two sides first, pairing each side of a snapshot with every other.
JOIN qpfdb_private.named_sides a
    ON a.side = r.lhs AND a.run_id IS NOT DISTINCT FROM r.run_id AND a.snapshot IS NOT DISTINCT FROM r.snapshot
    AND a.segment_id IS NOT DISTINCT FROM r.segment_id
JOIN qpfdb_private.named_sides b
    ON b.side = r.rhs AND b.run_id IS NOT DISTINCT FROM r.run_id AND b.snapshot IS NOT DISTINCT FROM r.snapshot
    AND b.segment_id IS NOT DISTINCT FROM r.segment_id;

COMMENT ON VIEW rules IS 'One row per stored association rule.';
COMMENT ON COLUMN rules.run IS 'The run''s name.';
COMMENT ON COLUMN rules.snapshot IS 'The snapshot''s number in its run, from 1.';
COMMENT ON COLUMN rules.lhs IS 'The antecedent, spelled like a pattern.';
COMMENT ON COLUMN rules.rhs IS 'The consequent, spelled like a pattern.';
COMMENT ON COLUMN rules.lhs_items IS 'The antecedent''s items.';
COMMENT ON COLUMN rules.rhs_items IS 'The consequent''s items.';
COMMENT ON COLUMN rules.support IS 'How many transactions hold both sides.';
COMMENT ON COLUMN rules.relative_support IS 'Support as a share of the snapshot''s transactions.';
COMMENT ON COLUMN rules.lhs_support IS 'How many transactions hold the antecedent.';
COMMENT ON COLUMN rules.rhs_support IS 'How many transactions hold the consequent.';
COMMENT ON COLUMN rules.confidence IS 'The share of the antecedent''s transactions that hold the consequent.';
COMMENT ON COLUMN rules.lift IS 'Confidence over the consequent''s share; 1 if the sides are independent.';
COMMENT ON COLUMN rules.leverage IS 'The share that holds both sides, less what independence would give.';
COMMENT ON COLUMN rules.conviction IS 'How much more often the rule would fail by chance; infinite if it never fails.';
COMMENT ON COLUMN rules.lhs_names IS 'The antecedent''s names, spelled like a pattern.';
COMMENT ON COLUMN rules.rhs_names IS 'The consequent''s names, spelled like a pattern.';
COMMENT ON COLUMN rules.segment IS 'The value of the --by attribute; NULL in a run without one.';
COMMENT ON COLUMN rules.p_value IS 'The chance that independent sides would share so many transactions, by Fisher''s exact test.';
