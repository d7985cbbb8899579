import pytest

from datasets.formats.column_names import header_score
from datasets.formats.files.csv_reader import guess_separator


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("item;score\n1;2,5\n2;3,5\n", ";"),
        ("sep=^\na^b,c\n1^2,3\n", "^"),
        ('"Pilot, spring\n\nchat|role|text\n1|user|Hi\n', "|"),
        ("Questions, answers\nrole;text\nuser;Hi\nbot;Hello\nuser;Bye\n", ";"),
        ('role;text\nuser;Show a table\nbot;"Here:\nchat,role,text\nThat is all"\nuser;OK\nbot;Bye\n', ";"),
        ('c1;user;Hi\nc1;bot;"See:\n| role | text |\n|--|--|\n| a | b |\n| c | d |"\n', ";"),
        ("Chat\nRyhmä\tPuhuja\tViesti\n1\tuser\tHi\n1\tbot\tHello\n", "\t"),
        ('c1;user;Hi\nc1;bot;"| role | text |\n|--|--|\n| a | b |"\n', ";"),
        ("user\tOne, two, three\nbot\tFour, five, six\n", "\t"),
        ("text\nWell, maybe\nYes, then\n", "\t"),
        ("1,'a;b',\"c;d\"\n2,'e',\"f\"\n", ","),
    ],
)
def test_the_separator_is_the_one_that_gives_a_header_or_even_rows(text, separator):
    assert guess_separator(text, header_score) == separator
