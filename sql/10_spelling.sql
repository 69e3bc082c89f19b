-- Views use no lambdas: the old storage format saves them in a syntax that new clients deprecate.

-- An item as it stands in a pattern's text: quoted as CSV does if it holds a comma or a quote.
CREATE OR REPLACE MACRO qpfdb_private.quoted(item) AS
CASE WHEN contains(item, ',') OR contains(item, '"') THEN '"' || replace(item, '"', '""') || '"' ELSE item END;

-- Every term at the place of its id: as it is, as a pattern spells it, and as its name is spelled.
CREATE OR REPLACE VIEW qpfdb_private.term_lists AS
SELECT
    list(text ORDER BY term_id) AS texts,
    list(qpfdb_private.quoted(text) ORDER BY term_id) AS spellings,
    list(qpfdb_private.quoted(coalesce(name, text)) ORDER BY term_id) AS name_spellings
FROM qpfdb_private.terms;

-- The text of a list of term ids. Joining a list is slow, so short ones are joined directly.
CREATE OR REPLACE MACRO qpfdb_private.spelled(ids, spellings) AS
CASE
    WHEN len(ids) = 1 THEN spellings[ids[1]]
    WHEN len(ids) = 2 THEN concat(spellings[ids[1]], ', ', spellings[ids[2]])
    WHEN len(ids) = 3 THEN concat(spellings[ids[1]], ', ', spellings[ids[2]], ', ', spellings[ids[3]])
    ELSE array_to_string(list_select(spellings, ids), ', ')
END;
