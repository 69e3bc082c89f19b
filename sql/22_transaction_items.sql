CREATE OR REPLACE VIEW transaction_items AS
SELECT
    d.name AS dataset,
    l.tid::BIGINT AS tid,
    i.item
FROM (SELECT dataset_id, item_id, unnest(tids) AS tid FROM qpfdb_private.tidlists) l
JOIN qpfdb_private.items i ON i.dataset_id = l.dataset_id AND i.item_id = l.item_id
JOIN qpfdb_private.datasets d ON d.dataset_id = l.dataset_id;

COMMENT ON VIEW transaction_items IS 'One row per item of a transaction: transactions and tidlists without lists.';
COMMENT ON COLUMN transaction_items.dataset IS 'The dataset''s name.';
COMMENT ON COLUMN transaction_items.tid IS 'The transaction.';
COMMENT ON COLUMN transaction_items.item IS 'One of its items.';
