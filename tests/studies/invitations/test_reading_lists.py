import pytest

from annotation.studies.invitations.parser import decode_list, read_list
from common.refusal import Refusal

A, B = "a@example.org", "b@example.org"


@pytest.mark.parametrize(
    ("text", "people"),
    [
        ("A@Example.org\r\n\r\nb@example.org", [(A, ""), (B, "")]),
        ("Rater One, a@example.org\nb@example.org;Rater Two", [(A, "Rater One"), (B, "Rater Two")]),
        ("Rater\tOne\ta@example.org", [(A, "Rater One")]),
        ("Rater One a@example.org", [(A, "Rater One")]),
        ('"One, Rater",a@example.org', [(A, "One, Rater")]),
        ("name;email\nOne, Rater;a@example.org", [(A, "One, Rater")]),
        ("name|email\nOne|a@example.org", [(A, "One")]),
        ("One,a@example.org\nTwo\tb@example.org", [(A, "One"), (B, "Two")]),
        ("a@example.org, b@example.org", [(A, ""), (B, "")]),
        ('"One, Rater" <a@example.org>; Two <b@example.org>', [(A, "One, Rater"), (B, "Two")]),
        ("a@example.org, Two <b@example.org>", [(A, ""), (B, "Two")]),
        ("Id,First name,Surname,E-mail,Mark\n7,Rater,Één,a@example.org,B+", [(A, "Rater Één")]),
    ],
)
def test_lists_are_read_as_people_paste_them(text, people):
    reading = read_list(text)
    assert ([(each.email, each.name) for each in reading.people], reading.problems) == (people, [])


def test_each_fault_is_named_with_its_line():
    assert read_list(f"\nRater One\n{A}\nTwo, b@example\n{'x' * 201}, {B}").problems == [
        "Line 2: There is no e-mail address.",
        "Line 4: “b@example” is not an e-mail address.",
        "Line 5: The name is longer than 200 characters.",
    ]


def test_files_are_read_as_spreadsheets_save_them_or_refused():
    assert decode_list("Één".encode("utf-16")) == decode_list("Één".encode("utf-8-sig")) == "Één"
    assert decode_list("José Pérez,j@example.org".encode("cp1252")) == "José Pérez,j@example.org"
    for content in ("Één".encode() + b"\xe9,", b"PK\x03\x04\x00\x00", b"a" * (2**20 + 1)):
        with pytest.raises(Refusal):
            decode_list(content)


def test_a_file_with_a_zero_byte_is_refused_by_its_line():
    with pytest.raises(Refusal, match="Line 21 holds a zero byte"):
        decode_list((f"Rater One, {A}\n" * 20 + f"Rater\0Two, {B}\n").encode())
