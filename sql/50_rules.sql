CREATE OR REPLACE VIEW rules AS
SELECT
    s.run,
    s.snapshot,
    a.pattern AS lhs,
    b.pattern AS rhs,
    qpfdb_private.items_of(a.pattern) AS lhs_items,
    qpfdb_private.items_of(b.pattern) AS rhs_items,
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
    END AS conviction
FROM qpfdb_private.rules r
JOIN qpfdb_private.run_snapshots s ON s.run_id = r.run_id AND s.snapshot = r.snapshot
JOIN qpfdb_private.rule_sides a ON a.run_id = r.run_id AND a.snapshot = r.snapshot AND a.side = r.lhs
JOIN qpfdb_private.rule_sides b ON b.run_id = r.run_id AND b.snapshot = r.snapshot AND b.side = r.rhs;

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
