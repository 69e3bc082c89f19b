-- The items of a pattern's text.
CREATE OR REPLACE MACRO qpfdb_private.items_of(pattern) AS
CASE
    WHEN contains(pattern, '"') THEN list_transform(
        regexp_extract_all(pattern, '("(?:[^"]|"")*"|[^,]+)(?:, |$)', 1),
        lambda item: CASE WHEN starts_with(item, '"') THEN replace(item[2:-2], '""', '"') ELSE item END
    )
    ELSE string_split(pattern, ', ')
END;
