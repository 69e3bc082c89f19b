CREATE OR REPLACE VIEW transactions AS
SELECT
    d.name AS dataset,
    t.tid::BIGINT AS tid,
    t.label,
    CASE WHEN d.time_kind = 'timestamp' THEN make_timestamp(t.moment) END AS time,
    CASE WHEN d.time_kind = 'integer' THEN t.moment END AS step,
    t.items,
    coalesce(qpfdb_private.text_of(t.items), '') AS basket,
    t.size AS length,
    t.utc_offset,
    s.name AS source
FROM (
    SELECT e.dataset_id, e.tid, e.label, e.moment, e.size, e.utc_offset, e.source_id, list_sort(list(i.item))[1:e.size] AS items
    FROM (
        SELECT
            dataset_id, tid, label, moment, size, utc_offset, source_id,
            unnest(CASE WHEN size = 0 THEN [-1] ELSE item_ids END) AS item_id
        FROM qpfdb_private.transactions
    ) e
    LEFT JOIN qpfdb_private.items i ON i.dataset_id = e.dataset_id AND i.item_id = e.item_id
    GROUP BY e.dataset_id, e.tid, e.label, e.moment, e.size, e.utc_offset, e.source_id
) t
JOIN qpfdb_private.datasets d ON d.dataset_id = t.dataset_id
LEFT JOIN qpfdb_private.sources s ON s.source_id = t.source_id;

COMMENT ON VIEW transactions IS 'One row per transaction.';
COMMENT ON COLUMN transactions.dataset IS 'The dataset''s name.';
COMMENT ON COLUMN transactions.tid IS 'The position in the dataset, from 1.';
COMMENT ON COLUMN transactions.label IS 'Your own key for it, such as an invoice number.';
COMMENT ON COLUMN transactions.time IS 'Its time by the wall clock, if times are dates.';
COMMENT ON COLUMN transactions.step IS 'Its time, if times are integers.';
COMMENT ON COLUMN transactions.items IS 'Its items, in code-point order.';
COMMENT ON COLUMN transactions.basket IS 'Its items as one text, spelled like a pattern.';
COMMENT ON COLUMN transactions.length IS 'How many items it holds.';
COMMENT ON COLUMN transactions.utc_offset IS 'How many seconds that clock was ahead of UTC, if times have an offset or a zone.';
COMMENT ON COLUMN transactions.source IS 'The name of the file that it came from, if known.';
