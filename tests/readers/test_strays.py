import gzip

import pytest

from qpfdb.ingest.readers import fingerprint, read


def test_a_stray_quote_between_words_swallows_no_basket(refused, tmp_path):
    (path := tmp_path / "shop.dat").write_text('x y\n"a b\nc d\ne f"\ng h\n')
    with refused("line 2: a quote"):
        read(path, {})


def test_a_field_that_changes_its_name_is_not_an_empty_basket(refused, tmp_path):
    (path := tmp_path / "shop.jsonl").write_text('{"items": ["a"]}\n' * 300 + '{"products": ["a"]}\n')
    with refused("line 301: expected the field 'items'"):
        read(path, {})


def test_zipping_a_file_does_not_make_it_a_new_source(tmp_path):
    (plain := tmp_path / "shop.dat").write_bytes(b"a b\n")
    (zipped := tmp_path / "shop.dat.gz").write_bytes(gzip.compress(b"a b\n"))
    assert fingerprint(plain, {}) == fingerprint(zipped, {})


@pytest.mark.parametrize("footer", ["Total,3,4", "Grand total:,3 items,4", ",Total,4"])
def test_a_footer_with_a_count_is_not_a_transaction(load, footer):
    text = f"order,item,quantity\n1,tea,1\n1,jam,1\n2,tea,2\n{footer}\n"
    assert load(text) == [("1", ["jam", "tea"]), ("2", ["tea"])]
