-- A list of items, spelled like a pattern. chr(8491) can part them, since no NFC text holds it.
CREATE OR REPLACE MACRO qpfdb_private.text_of(items) AS
replace(
    regexp_replace(
        replace(array_to_string(items, chr(8491)), '"', '""'), '[^\x{212B}]*[,"][^\x{212B}]*', '"\0"', 'g'
    ),
    chr(8491),
    ', '
);
