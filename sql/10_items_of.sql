-- The items of a pattern's text. chr(8491) can part them, since no NFC text holds it.
-- Views use no lambdas: the old storage format saves them in a syntax that new clients deprecate.
CREATE OR REPLACE MACRO qpfdb_private.items_of(pattern) AS
CASE
    WHEN contains(pattern, '"') THEN string_split(
        replace(regexp_replace(pattern, '(?:"((?:[^"]|"")*)"|([^,]+))(?:, |$)', chr(8491) || '\1\2', 'g'), '""', '"')[2:],
        chr(8491)
    )
    ELSE string_split(pattern, ', ')
END;
