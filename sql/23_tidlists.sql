CREATE OR REPLACE VIEW tidlists AS
SELECT
    d.name AS dataset,
    i.item,
    sum(l.support)::BIGINT AS support,
    list_sort(flatten(list(l.tids)))::BIGINT[] AS tids
FROM qpfdb_private.tidlists l
JOIN qpfdb_private.items i ON i.dataset_id = l.dataset_id AND i.item_id = l.item_id
JOIN qpfdb_private.datasets d ON d.dataset_id = l.dataset_id
GROUP BY d.name, i.item;

COMMENT ON VIEW tidlists IS 'One row per item.';
COMMENT ON COLUMN tidlists.dataset IS 'The dataset''s name.';
COMMENT ON COLUMN tidlists.item IS 'The item.';
COMMENT ON COLUMN tidlists.support IS 'How many transactions hold it.';
COMMENT ON COLUMN tidlists.tids IS 'Those transactions, ascending. transaction_items has one a row.';
