CREATE OR REPLACE VIEW transactions AS
SELECT
    d.name AS dataset,
    t.tid::BIGINT AS tid,
    t.label,
    CASE WHEN d.time_kind = 'timestamp' THEN make_timestamp(t.moment) END AS time,
    CASE WHEN d.time_kind = 'integer' THEN t.moment END AS step,
    t.items,
    coalesce(qpfdb_private.text_of(t.items), '') AS basket,
    t.size AS length
FROM (
    SELECT e.dataset_id, e.tid, e.label, e.moment, e.size, list_sort(list(i.item))[1:e.size] AS items
    FROM (
        SELECT dataset_id, tid, label, moment, size, unnest(CASE WHEN size = 0 THEN [-1] ELSE item_ids END) AS item_id
        FROM qpfdb_private.transactions
    ) e
    LEFT JOIN qpfdb_private.items i ON i.dataset_id = e.dataset_id AND i.item_id = e.item_id
    GROUP BY e.dataset_id, e.tid, e.label, e.moment, e.size
) t
JOIN qpfdb_private.datasets d ON d.dataset_id = t.dataset_id;

COMMENT ON VIEW transactions IS 'One row per transaction.';
COMMENT ON COLUMN transactions.dataset IS 'The dataset''s name.';
COMMENT ON COLUMN transactions.tid IS 'The position in the dataset, from 1.';
COMMENT ON COLUMN transactions.label IS 'Your own key for it, such as an invoice number.';
COMMENT ON COLUMN transactions.time IS 'Its time, if times are dates.';
COMMENT ON COLUMN transactions.step IS 'Its time, if times are integers.';
COMMENT ON COLUMN transactions.items IS 'Its items, in code-point order.';
COMMENT ON COLUMN transactions.basket IS 'Its items as one text, spelled like a pattern.';
COMMENT ON COLUMN transactions.length IS 'How many items it holds.';
