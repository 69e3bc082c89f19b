CREATE OR REPLACE VIEW transaction_items AS
SELECT
    d.name AS dataset,
    e.tid::BIGINT AS tid,
    i.item,
    (e.quantity::DECIMAL(19, 0) * 0.0001)::DECIMAL(19, 4) AS quantity,
    (e.value::DECIMAL(19, 0) * 0.0001)::DECIMAL(19, 4) AS value
FROM (
    SELECT t.dataset_id, t.tid, unnest(t.item_ids) AS item_id, unnest(l.quantity) AS quantity, unnest(l.value) AS value
    FROM qpfdb_private.transactions t
    LEFT JOIN qpfdb_private.lines l ON l.dataset_id = t.dataset_id AND l.tid = t.tid
) e
JOIN qpfdb_private.items i ON i.dataset_id = e.dataset_id AND i.item_id = e.item_id
JOIN qpfdb_private.datasets d ON d.dataset_id = e.dataset_id;

COMMENT ON VIEW transaction_items IS 'One row per item of a transaction: transactions and tidlists without lists.';
COMMENT ON COLUMN transaction_items.dataset IS 'The dataset''s name.';
COMMENT ON COLUMN transaction_items.tid IS 'The transaction.';
COMMENT ON COLUMN transaction_items.item IS 'One of its items.';
COMMENT ON COLUMN transaction_items.quantity IS 'The sum of its quantities there; NULL if loaded without quantities.';
COMMENT ON COLUMN transaction_items.value IS 'The sum of quantity times price, never below 0; NULL if loaded without prices.';
