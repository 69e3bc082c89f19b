CREATE OR REPLACE VIEW items AS
SELECT
    d.name AS dataset,
    i.item,
    i.name,
    i.category,
    l.support
FROM qpfdb_private.items i
JOIN (
    SELECT dataset_id, item_id, sum(support)::BIGINT AS support FROM qpfdb_private.tidlists GROUP BY dataset_id, item_id
) l ON l.dataset_id = i.dataset_id AND l.item_id = i.item_id
JOIN qpfdb_private.datasets d ON d.dataset_id = i.dataset_id;

COMMENT ON VIEW items IS 'One row per item, with what describes it.';
COMMENT ON COLUMN items.dataset IS 'The dataset''s name.';
COMMENT ON COLUMN items.item IS 'The item.';
COMMENT ON COLUMN items.name IS 'The name that it has in the most transactions, ties going to code-point order; NULL if none.';
COMMENT ON COLUMN items.category IS 'Its category, chosen in the same way.';
COMMENT ON COLUMN items.support IS 'How many transactions hold it.';
