CREATE OR REPLACE VIEW transaction_attributes AS
SELECT
    d.name AS dataset,
    a.tid::BIGINT AS tid,
    d.attribute_names[a.attribute_id + 1] AS attribute,
    a.value
FROM qpfdb_private.attributes a
JOIN qpfdb_private.datasets d ON d.dataset_id = a.dataset_id;

COMMENT ON VIEW transaction_attributes IS 'One row per attribute that a transaction has.';
COMMENT ON COLUMN transaction_attributes.dataset IS 'The dataset''s name.';
COMMENT ON COLUMN transaction_attributes.tid IS 'The transaction.';
COMMENT ON COLUMN transaction_attributes.attribute IS 'The attribute''s name, as it was first loaded.';
COMMENT ON COLUMN transaction_attributes.value IS 'Its value, as text.';
