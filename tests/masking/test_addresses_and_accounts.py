"""Chat-style cases, model-labelled. In each, ⟦brackets⟧ mark exactly what must be masked."""

import re

import pytest

from datasets.masking import find_masks
from tests.factories.masking import conversation

MARKED = {
    "address": """
        I live at ⟦221B Baker Street, London NW1 6XE⟧ and work from home.
        ship it to ⟦1600 N Willow Creek Dr, Apt 4B, Springfield, IL 62704⟧ please
        my address is ⟦42 elm street springfield il 62704⟧ if that helps
        we just moved to ⟦17 orchard close⟧ and the boiler is broken
        ⟦Flat 3, 88 Canal Road, Leeds⟧. Is that far from the station?
        Write a letter to my landlord at ⟦350 5th Ave., Suite 2100, New York, NY 10118⟧.
        Dear Sir,¶⟦9 Harbour View¶Kinsale¶Ireland⟧¶¶I am writing about the roof.
        ⟦14 Mill Lane¶Otley⟧¶Phone: none
        ich wohne in der ⟦Lindenstraße 12, 10969 Berlin⟧.
        J'habite au ⟦27 rue des Martyrs, 75009 Paris⟧.
        the flat is in ⟦Via Garibaldi 8, Torino⟧ near the river
        vivo en ⟦Calle de Alcalá 45, 28014 Madrid⟧.
        send the parcel to ⟦Keizersgracht 310, Amsterdam⟧
        ⟦Kossuth Lajos utca 7⟧ is where my gran lives
        mail goes to ⟦P.O. Box 1142, Taos, NM 87571⟧.
        he's stationed at ⟦Unit 2050 Box 4190, DPO AP 96278⟧
        my postcode is ⟦ls6 2ab⟧, zip code ⟦94110⟧ before that
        I grew up on ⟦Juniper Street⟧ with my aunt.
        pick me up at ⟦the corner of Main and 3rd⟧ at 5pm
        meet at ⟦12 Rose Terrace⟧ tomorrow at 10:30
        地址：⟦北京市朝阳区建国路88号3号楼⟧，谢谢
        ⟦〒150-0001 東京都渋谷区神宮前1-2-3⟧
    """,
    "secret": """
        client = OpenAI(api_key="⟦sk-proj-Zq81madeUpKey0000aaaaBBBB1111⟧")
        export GITHUB_TOKEN=⟦ghp_madeUp0000aaaaBBBB1111cccc2222⟧
        my password is ⟦hunter2!⟧ and it won't log in
        {"password": "⟦correcthorse⟧"}
        DB_PASSWORD=⟦s3cr3tpass⟧
        Authorization: Bearer ⟦a81f0c77d2e94b6fa0c1⟧
        ⟦-----BEGIN RSA PRIVATE KEY-----¶MIIBmadeUpAAAA¶BBBBcccc==¶-----END RSA PRIVATE KEY-----⟧
        the wifi password for the cabin is ⟦pine4ever⟧.
        my pin is ⟦4821⟧
    """,
    "birth_date": """
        dob ⟦3 March 1981⟧, seen on 4 May 2021
        I was born on ⟦July 4th, 1990⟧ but Einstein was born on 14 March 1879.
        Date of birth: ⟦1981-03-03⟧
    """,
    "phone": """
        Contact: ⟦7700900123⟧
    """,
    "handle": """
        follow ⟦@wren_bakes⟧ for more, or ask ⟦@j.ortiz⟧.
        my insta is ⟦wrenbakes⟧ and my discord is ⟦wren#4821⟧
        as ⟦u/tiny_loaf⟧ said on reddit
        username: ⟦wren_92⟧
        File "/Users/⟦wrenb⟧/code/app.py", line 3
        C:\\Users\\⟦Wren⟧\\Desktop\\cv.docx
    """,
}
UNTOUCHED = """
    It's a 2 hour drive, about 5 miles down the road.
    There are 3 ways to get there. Take Route 66 or Highway 1.
    We met via Zoom 3 times on 4 May 2021.
    1. Open Settings¶2. Tap General¶3. Choose Reset
    I moved to Windows 11 from Ubuntu 22.04, and to Python 3 from 2.
    Unit 3 of the course covers Chapter 12, and Apollo 11 landed in 1969.
    Please address point 2 and return to Step 4.
    The test suite 500 times slower than before; run apt install curl.
    It crashed on Wall Street in 1929, a 90% fall.
    He stood in the corner of the room and waited.
    The laptop is an M2 8GB for $1,299 at Best Buy.
    @app.route("/")¶@login_required¶def index(): pass
    @media (min-width: 600px) and npm i @types/node
    password = os.environ["PASSWORD"]; api_key = "YOUR_API_KEY"; token = tokens[0]
    My password is too short, and the token is expired.
    username: string; my instagram is not working
    cd /home/user/project && git checkout 3f2a9c1d7e5b4a60918273645f0e1d2c3b4a5968
"""


def lines(block):
    return [line.strip().replace("¶", "\n") for line in block.strip().splitlines()]


def masks_in(text):
    masks = find_masks(conversation(text), mode="patterns")["turns"][0]["masks"]
    return [(text[mask["start"] : mask["end"]], mask["kind"]) for mask in masks]


@pytest.mark.parametrize(
    ("kind", "marked"), [(kind, line) for kind in MARKED for line in lines(MARKED[kind])]
)
def test_exactly_the_marked_text_is_masked(kind, marked):
    wanted = [(text, kind) for text in re.findall("⟦(.*?)⟧", marked, re.DOTALL)]
    assert masks_in(re.sub("[⟦⟧]", "", marked)) == wanted


@pytest.mark.parametrize("text", lines(UNTOUCHED))
def test_what_only_looks_alike_survives(text):
    assert masks_in(text) == []
