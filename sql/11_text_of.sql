-- The text of a list of items: the reverse of items_of.
CREATE OR REPLACE MACRO qpfdb_private.text_of(items) AS
replace(
    regexp_replace(
        replace(array_to_string(items, chr(8491)), '"', '""'), '[^\x{212B}]*[,"][^\x{212B}]*', '"\0"', 'g'
    ),
    chr(8491),
    ', '
);
