-- The tids of any itemset within a snapshot's window, one a row, from the stored tidlists.
CREATE OR REPLACE MACRO pattern_tids(run_name, snapshot_number, item_list) AS TABLE
WITH win AS (
    SELECT *, len(list_distinct(item_list)) AS wanted
    FROM qpfdb_private.run_snapshots s
    WHERE s.run = run_name AND s.snapshot = snapshot_number
), hits AS (
    SELECT w.dataset_id, w.first_tid, w.last_tid, w.screen_nulls, w.wanted, unnest(l.tids) AS tid
    FROM win w
    JOIN qpfdb_private.items i ON i.dataset_id = w.dataset_id AND list_contains(item_list::VARCHAR[], i.item)
    JOIN qpfdb_private.tidlists l ON l.dataset_id = i.dataset_id AND l.item_id = i.item_id
    WHERE l.last_tid >= w.first_tid AND l.first_tid <= w.last_tid
)
SELECT h.tid::BIGINT AS tid
FROM hits h
JOIN qpfdb_private.transactions t ON t.dataset_id = h.dataset_id AND t.tid = h.tid
WHERE h.tid BETWEEN h.first_tid AND h.last_tid AND (t.size > 1 OR NOT h.screen_nulls)
GROUP BY h.tid
HAVING count(*) = max(h.wanted)
ORDER BY h.tid;
