import gzip

import pytest

from qpfdb import InputError
from qpfdb.ingest.readers import fingerprint, read


def test_a_stray_quote_between_words_swallows_no_basket(tmp_path):
    (path := tmp_path / "shop.dat").write_text('x y\n"a b\nc d\ne f"\ng h\n')
    with pytest.raises(InputError, match="line 2: a quote"):
        read(path, {})


def test_a_field_that_changes_its_name_is_not_an_empty_basket(tmp_path):
    (path := tmp_path / "shop.jsonl").write_text('{"items": ["a"]}\n' * 300 + '{"products": ["a"]}\n')
    with pytest.raises(InputError, match="line 301: expected the field 'items'"):
        read(path, {})


def test_words_that_may_be_ids_are_items_with_a_note(tmp_path):
    (path := tmp_path / "shop.dat").write_text("".join(f"T{number} tea\n" for number in range(30)))
    reading = read(path, {})
    assert len(reading.transactions.names) == 31 and "--transaction 1" in reading.notes[0]


def test_zipping_a_file_does_not_make_it_a_new_source(tmp_path):
    (plain := tmp_path / "shop.dat").write_bytes(b"a b\n")
    (zipped := tmp_path / "shop.dat.gz").write_bytes(gzip.compress(b"a b\n"))
    assert fingerprint(plain, {}) == fingerprint(zipped, {})


def test_a_footer_with_a_count_is_not_a_transaction(tmp_path):
    (path := tmp_path / "shop.csv").write_text("order,item,quantity\n1,tea,1\n1,jam,1\n2,tea,2\nTotal,3,4\n")
    with pytest.raises(InputError, match=r"line 5.*footer"):
        read(path, {})
