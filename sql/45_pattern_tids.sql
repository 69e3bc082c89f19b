-- The counted transactions that hold any itemset within a snapshot's window, one a row, from the stored tidlists.
-- In a run with --by, name a segment, as in `segment := 'France'`, or get those of all segments.
CREATE OR REPLACE MACRO pattern_tids(run_name, snapshot_number, item_list, segment := NULL) AS TABLE
WITH wanted AS (
    SELECT DISTINCT nfc_normalize(trim(replace(given, chr(160), ' '))) AS text
    FROM (SELECT unnest(item_list::VARCHAR[]) AS given)
), win AS (
    SELECT r.run_id, r.dataset_id, r.screen_nulls, r.level, r.by_attribute, s.first_tid, s.last_tid
    FROM qpfdb_private.run_details r
    JOIN qpfdb_private.snapshots s ON s.run_id = r.run_id AND s.segment_id = 0
    WHERE r.run = run_name AND s.snapshot = snapshot_number
), hits AS (
    SELECT w.*, i.text, unnest(l.tids) AS tid
    FROM win w
    JOIN (
        SELECT i.dataset_id, i.item_id, x.text FROM win w
        JOIN qpfdb_private.items i ON i.dataset_id = w.dataset_id
        JOIN wanted x ON x.text = CASE WHEN w.level = 'item' THEN i.item ELSE i.category END
    ) i ON i.dataset_id = w.dataset_id
    JOIN qpfdb_private.tidlists l ON l.dataset_id = i.dataset_id AND l.item_id = i.item_id
    WHERE l.last_tid >= w.first_tid AND l.first_tid <= w.last_tid
)
SELECT h.tid::BIGINT AS tid
FROM hits h
JOIN qpfdb_private.transactions t ON t.dataset_id = h.dataset_id AND t.tid = h.tid
ANTI JOIN qpfdb_private.left_out o ON o.run_id = h.run_id AND o.tid = h.tid
WHERE h.tid BETWEEN h.first_tid AND h.last_tid AND qpfdb_private.passes_screening(t.size, h.screen_nulls)
    AND (segment IS NULL OR h.tid IN (
        SELECT a.tid FROM win w
        JOIN qpfdb_private.datasets d ON d.dataset_id = w.dataset_id
        JOIN qpfdb_private.attributes a ON a.dataset_id = w.dataset_id
        WHERE lower(d.attribute_names[a.attribute_id + 1]) = lower(w.by_attribute) AND a.value = segment::VARCHAR
    ))
GROUP BY h.tid
HAVING count(DISTINCT h.text) = (SELECT count(*) FROM wanted)
ORDER BY h.tid;
