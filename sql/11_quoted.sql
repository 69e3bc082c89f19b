-- An item as it stands in a pattern's text.
CREATE OR REPLACE MACRO qpfdb_private.quoted(item) AS
CASE WHEN contains(item, ',') OR contains(item, '"') THEN '"' || replace(item, '"', '""') || '"' ELSE item END;
