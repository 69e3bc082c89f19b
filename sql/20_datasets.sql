CREATE OR REPLACE VIEW datasets AS
SELECT
    d.name AS dataset,
    d.transactions,
    d.items,
    CASE WHEN d.time_kind = 'timestamp' THEN make_timestamp(d.first_moment) END AS first_time,
    CASE WHEN d.time_kind = 'timestamp' THEN make_timestamp(d.last_moment) END AS last_time,
    CASE WHEN d.time_kind = 'integer' THEN d.first_moment END AS first_step,
    CASE WHEN d.time_kind = 'integer' THEN d.last_moment END AS last_step,
    d.attribute_names AS attributes,
    make_timestamp(d.complete_through) AS complete_through
FROM qpfdb_private.datasets d;

COMMENT ON VIEW datasets IS 'One row per dataset.';
COMMENT ON COLUMN datasets.dataset IS 'The dataset''s name.';
COMMENT ON COLUMN datasets.transactions IS 'How many transactions it holds.';
COMMENT ON COLUMN datasets.items IS 'How many distinct items it holds.';
COMMENT ON COLUMN datasets.first_time IS 'The time of its first transaction, if times are dates.';
COMMENT ON COLUMN datasets.last_time IS 'The time of its last transaction, if times are dates.';
COMMENT ON COLUMN datasets.first_step IS 'The time of its first transaction, if times are integers.';
COMMENT ON COLUMN datasets.last_step IS 'The time of its last transaction, if times are integers.';
COMMENT ON COLUMN datasets.attributes IS 'The names of its attributes. transaction_attributes has their values.';
COMMENT ON COLUMN datasets.complete_through IS 'The latest time given to stream --through, unless --reopen took it back.';
