-- What to offer with a basket: each item outside it that a stored rule with a lift above 1 leads to, with the most
-- confident such rule, best first. Its columns are `item`, `name`, and that rule's from the view `rules`.
-- In a run with --by, name a segment, as in `segment := 'France'`, or get each segment's rows.
CREATE OR REPLACE MACRO recommend(run_name, snapshot_number, item_list, segment := NULL) AS TABLE
WITH basket AS (
    SELECT list(nfc_normalize(trim(replace(given, chr(160), ' ')))) AS held
    FROM (SELECT unnest(item_list::VARCHAR[]) AS given)
), offers AS (
    SELECT r.*, b.held, unnest(r.rhs_items) AS item
    FROM rules r, basket b
    -- Leverage is above 0 just where lift is above 1, and is not rounded to it.
    WHERE r.run = run_name AND r.snapshot = snapshot_number AND r.leverage > 0 AND list_has_all(b.held, r.lhs_items)
        AND (segment IS NULL OR r.segment = segment::VARCHAR)
), best AS (
    SELECT o.* FROM offers o
    WHERE NOT list_contains(o.held, o.item)
    QUALIFY row_number() OVER (
        PARTITION BY o.segment, o.item
        ORDER BY o.confidence DESC, len(o.rhs_items), o.support DESC, len(o.lhs_items), o.lhs_items, o.rhs_items
    ) = 1
)
SELECT b.item, t.name, b.confidence, b.lift, b.support, b.p_value, b.lhs, b.rhs, b.lhs_names, b.segment
FROM best b
JOIN qpfdb_private.run_details d ON d.run = b.run
JOIN qpfdb_private.terms t ON t.dataset_id = d.dataset_id AND t.level = d.level AND t.text = b.item
ORDER BY b.confidence DESC, b.lift DESC, b.item, b.segment;
