from decimal import Decimal

from datasets.formats.files.csv_writer import csv_bytes, csv_lines


def test_every_kind_of_value_has_one_spelling():
    row = ['é, "so"\nthen', None, True, -3, -0.5, Decimal("-1.5"), ["a"], {"b": 1, "a": 2}]
    written = '"é, ""so""\nthen",,true,-3,-0.5,-1.50,"[""a""]","{""a"": 2, ""b"": 1}"\r\n'
    assert csv_bytes([row]) == written.encode()
    assert csv_bytes([row], bom=True) == written.encode("utf-8-sig")


def test_formulas_are_guarded_unless_the_file_is_for_a_program():
    rows = [["=1", " +1", "-1", "@a", "'=1"]]
    assert csv_bytes(rows) == b"'=1,' +1,'-1,'@a,'=1\r\n"
    assert list(csv_lines(rows, guard=False, end="\n")) == [b"=1, +1,-1,@a,'=1\n"]
