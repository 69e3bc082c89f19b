-- The text of a list of items.
CREATE OR REPLACE MACRO qpfdb_private.text_of(items) AS
array_to_string(list_transform(items, lambda item: qpfdb_private.quoted(item)), ', ');
