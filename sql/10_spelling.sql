-- Views use no lambdas: the old storage format saves them in a syntax that new clients deprecate.

-- An item as it stands in a pattern's text: quoted as CSV does if it holds a comma or a quote.
CREATE OR REPLACE MACRO qpfdb_private.quoted(item) AS
CASE WHEN contains(item, ',') OR contains(item, '"') THEN '"' || replace(item, '"', '""') || '"' ELSE item END;

-- Every term at the place of its id: as it is, as a pattern spells it, and as its name is spelled. The last
-- list is NULL in a store without names. Join this view last, in a query of its own: a later join would copy its lists
-- for each row.
CREATE OR REPLACE VIEW qpfdb_private.term_lists AS
SELECT
    list(text ORDER BY term_id) AS texts,
    list(qpfdb_private.quoted(text) ORDER BY term_id) AS spellings,
    CASE WHEN count(name) > 0 THEN list(qpfdb_private.quoted(coalesce(name, text)) ORDER BY term_id) END AS name_spellings
FROM qpfdb_private.terms;

-- The text of a list of term ids. Joining a list is slow, so short ones are joined directly.
CREATE OR REPLACE MACRO qpfdb_private.spelled(ids, spellings) AS
CASE
    WHEN len(ids) = 1 THEN spellings[ids[1]]
    WHEN len(ids) = 2 THEN concat(spellings[ids[1]], ', ', spellings[ids[2]])
    WHEN len(ids) = 3 THEN concat(spellings[ids[1]], ', ', spellings[ids[2]], ', ', spellings[ids[3]])
    ELSE list_aggregate(list_select(spellings, ids), 'string_agg', ', ')
END;

-- The same for names. It is NULL in a store without any, where the pattern's own text serves.
CREATE OR REPLACE MACRO qpfdb_private.named(ids, name_spellings) AS
CASE WHEN name_spellings IS NOT NULL THEN qpfdb_private.spelled(ids, name_spellings) END;
