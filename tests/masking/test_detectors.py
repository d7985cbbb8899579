"""Chat-style cases, model-labelled. In each, ⟦brackets⟧ mark exactly what must be masked."""

import re

import pytest

from datasets.masking import LINK, URL, USER_CONTENT, find_masks
from tests.factories.masking import conversation, masked

MARKED = {
    "link": """
        here's the chat ⟦https://chatgpt.com/share/67ab12cd-0000-4000-8000-1234567890ab⟧, thoughts?
        old one: ⟦chat.openai.com/share/abc-123⟧
        see [my chat](⟦https://claude.ai/share/0f0f0f⟧).
        ⟦https://g.co/gemini/share/a1b2c3⟧ vs ⟦https://gemini.google.com/share/a1b2c3⟧
        (⟦https://poe.com/s/AbCdEf⟧) and ⟦https://sharegpt.com/c/xYz⟧!
        ⟦https://www.perplexity.ai/search/why-is-rye-sticky-Qw3⟧
        ⟦https://copilot.microsoft.com/shares/k9⟧ ⟦https://grok.com/share/bGVn_1⟧
        这是对话⟦https://chat.deepseek.com/share/q1w2e3⟧请看一下
    """,
    "url": """
        I use ⟦https://chatgpt.com/gpts⟧ daily
        my blog is ⟦www.wren-bakes.example.org⟧.
        have you seen ⟦tinyloaf.com⟧? or ⟦tinyloaf.co.uk/about⟧...
        **⟦https://example.com/a_b?x=1&y[0]=2#top⟧**, <⟦http://example.org⟧>
        [⟦https://example.com/a⟧](⟦https://example.com/b⟧)
        (see ⟦https://example.org/wiki/Rye_(disambiguation)⟧)
        "⟦HTTPS://EXAMPLE.COM/CV.PDF⟧" is dead
        portfolio:⟦wren.github.io⟧ and ⟦t.me/wrenb⟧ and ⟦youtu.be/a1B2⟧
        my website is ⟦wren.studio⟧
        DATABASE_URL=⟦postgres://wren:hunter2@db.internal:5432/shop⟧
        go to ⟦example.com⟧.Then log in
        请访问⟦https://example.com/a⟧，然后登录⟦example.cn⟧谢谢
        ⟦https://zh.example.org/wiki/北京⟧。
        詳しくは⟦https://example.jp/⟧をご覧ください
        look⟦https://example.com/x⟧😀
        ⟦http://203.0.113.9:8080/admin⟧ and ⟦https://example.com/?to=wren@example.com⟧
    """,
    "email": """
        mail ⟦wren.o'hara+chat@mail.example.co.uk⟧.
        '⟦WREN@EXAMPLE.COM⟧', <⟦a_b@example.org⟧>, mailto:⟦c@example.net⟧
        so...⟦josé@example.es⟧ or just ⟦wren88@gmail⟧
        its ⟦wren at example dot com⟧ btw
        ⟦wren [at] example [dot] org⟧ / ⟦wren(at)example.com⟧
        try ⟦wren dot b AT example DOT co DOT uk⟧ or ⟦wren @ gmail.com⟧
        user=⟦wren%40example.com⟧&page=2
        my email is ⟦wrenb at example.com⟧
        我的邮箱是⟦li.wei@example.cn⟧，谢谢
        メールは⟦ｙｕｋｉ＠ｅｘａｍｐｌｅ．ｊｐ⟧です
    """,
    "phone": """
        ⟦+1 415 555 0134⟧ or ⟦(415) 555-0135⟧ or ⟦415.555.0136⟧ or ⟦1-800-555-0199 ext. 12⟧
        ⟦415-555-0134⟧ + ⟦415-555-0135⟧, ⟦4155550136⟧, ⟦415 555 0137⟧
        im on ⟦07700 900123⟧ after 6, landline ⟦020 7946 0958⟧
        ⟦+44 (0)20 7946 0958⟧ 2 times a day
        ⟦+447700900123⟧ / ⟦0044 20 7946 0958⟧
        mon numéro : ⟦06 39 98 12 34⟧ ou ⟦01.99.00.12.34⟧
        Büro ⟦030/23125123⟧, ⟦+49 30 23125 123⟧
        ring me on ⟦555 0134⟧ tomorrow at 10:30
        ⟦88 123 456⟧ is my number
        zap ⟦(11) 91234-5678⟧, ⟦8 (912) 345-67-89⟧, ⟦98765 43210⟧
        我的是⟦13800138000⟧谢谢
        電話は⟦０９０－１２３４－５６７８⟧です
        رقمي ⟦٠٥٠١٢٣٤٥٦٧⟧ شكرا
        {"phone": "⟦5550134⟧"}
    """,
    "card": """
        ⟦4111 1111 1111 1111⟧ 12/27 123
        paid with ⟦5555-5555-5555-4444⟧, then ⟦378282246310005⟧ (⟦3782 822463 10005⟧)
        in 2024 ⟦4242 4242 4242 4242⟧ expired
        my card number is ⟦1234 5678 9012 3456⟧ i think
        卡是⟦４１１１１１１１１１１１１１１１⟧吗
    """,
    "bank": """
        send it to ⟦GB82 WEST 1234 5698 7654 32⟧ by friday
        ⟦de89370400440532013000⟧ pls
        iban: ⟦GB00 WEST 1234 5698 7654 32⟧
        sort code ⟦12-34-56⟧, account ⟦12345678⟧
        routing number is ⟦110000000⟧ and acct #⟦000123456789⟧
    """,
    "id": """
        ssn ⟦078-05-1120⟧, hers is ⟦219-09-9999⟧
        NI is ⟦QQ 12 34 56 C⟧
        passport no. ⟦X1234567⟧ expires 2031-04-02
        my passport (the old one) was ⟦533380006⟧
        driver’s licence: ⟦MORGA657054SM9IJ⟧
        student id ⟦20231187⟧ I think
        soy ⟦12345678Z⟧, ele é ⟦390.533.447-05⟧
        他的是⟦11010519491231002X⟧，护照号码是⟦E12345678⟧
    """,
    "ip": """
        blocked ⟦203.0.113.42⟧:443 and ⟦198.51.100.7⟧.
        my ip is ⟦5.9.1.2⟧
        from ⟦2001:db8::8a2e:370:7334⟧: refused
    """,
}

ORDINARY = """
    run main.py, then read README.md and setup.sh, lib.rs, notes.txt and src/app.py/x
    np.array(x), df.info(), logger.info, self.net, user.name, user.id, model.to(device), Node.js, ASP.NET
    import java.io.File; using System.IO; import scipy.io
    npm i react@18.2.0 @types/node, logo@2x.png, y = x@self.weights, @app.route
    curl http://localhost:8000/api/ or bind 0.0.0.0, 127.0.0.1, 255.255.255.0
    rows[1000::2], std::vector, 12:30:45, a::b
    e.g. this, i.e. that, at 9 a.m. in the U.S. ok.it was fine.Me too
    I work at acme dot com
    call me on 2024-03-15 at 14:30, or 15.03.2024, or 03/15/2024 10:30
    01-02-2023 10:30 and 2023-01-02T10:30:00.123456+01:00
    the phone costs $1,299.99, or 1 299 000 €, or ¥1500000
    1939-1945, 2019 2020 2021 2022, pages 500-1000, call centres in 1990–2005
    Python 3.11.7, version 10.0.19.41, v1.2.3.4, Chrome 120.0.6099.109, section 4.2.1.3, lib==12.4.5.8
    123456 * 65432 = 8077972992 and 900-300-1000 = -400 and 4155550134 + 17
    pi is 3.14159265358979, at +37.774929, -122.419416, 0.4111111111111111
    2147483647 and 1700000000 and 1700000000123 and 10! is 3628800
    ISBN 978-0-306-40615-7, ISBN 0306406152
    550e8400-e29b-41d4-a716-446655440000 and 12345678-1234-1234-1234-123456789012
    0101 1010 1111 in binary
    my account has 150000 followers and the licence costs 12000 a year
    my passport expires in 2031. Flight 1234567 is late
    mobile users grew to 2 500 000 in 2023
    4111 1111 1111 1112 fails the check
"""


def lines(block):
    return [line.strip() for line in block.strip().splitlines()]


CASES = [(kind, line) for kind, block in MARKED.items() for line in lines(block)]


@pytest.mark.parametrize(("kind", "marked"), CASES)
def test_exactly_the_marked_stretches_are_masked(kind, marked):
    text = re.sub("[⟦⟧]", "", marked)
    masks = find_masks(conversation(text), mode="patterns")["turns"][0]["masks"]
    assert [(text[mask["start"] : mask["end"]], mask["kind"]) for mask in masks] == [
        (value, kind) for value in re.findall("⟦(.*?)⟧", marked)
    ]
    token = {"link": LINK, "url": URL}.get(kind, USER_CONTENT)
    assert masked(text)["turns"][0]["text"] == re.sub("⟦.*?⟧", token, marked)


@pytest.mark.parametrize("text", lines(ORDINARY))
def test_ordinary_text_survives(text):
    assert masked(text)["turns"][0]["text"] == text


def test_a_phone_number_that_runs_into_an_address_becomes_one_mask():
    [turn] = masked("ping +1 415 555 0134@sms.example tonight")["turns"]
    assert turn["text"] == f"ping {USER_CONTENT} tonight"
    assert len(turn["masks"]) == 1


def test_the_question_before_is_a_cue_for_a_bare_reply():
    assert masked("What is your passport number?", "X1234567")["turns"][1]["text"] == USER_CONTENT
    assert masked("Which part do you need?", "X1234567")["turns"][1]["text"] == "X1234567"


@pytest.mark.parametrize("unit", ["a", "a.", "1", "1 ", "1-", "a@", "(1", "a at ", "ab:", "card ", "x://"])
def test_a_long_repetitive_turn_is_searched_to_its_end(unit):
    """A quadratic pattern would not finish."""
    text = masked(f"12345 a.b {unit * (60_000 // len(unit))}z\n\nwren@example.com")["turns"][0]["text"]
    assert text.endswith(f"\n{USER_CONTENT}")
