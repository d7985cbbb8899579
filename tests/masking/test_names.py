"""Names in chats. Each case marks with «» what must go; everything else must stay."""

import re

import pytest

from datasets.masking import PROPER_NOUN, Policy, mask_conversation
from datasets.masking.tokens import ANY_TOKEN
from tests.factories.masking import conversation

pytestmark = pytest.mark.usefixtures("name_model")

LOWER_CASE = """
my name is «priya»
hey my names «tunde» and i need a cover letter
tell «sarah» i said hi
thanks, «tom»
im «kwame» btw
i'm «oluwaseun», nice to meet u
can u write a bday poem for «marisol»
me and «jake» broke up last night lol
«ananya» keeps ignoring my texts
my boss «greg» wants it by friday
call me «dee»
i had lunch with «rachel kim» yesterday
what should i get «dmitri» for christmas
ask «mark» if he is coming
my name is «will»
her name's «hope» and she is four
so «deshawn» said i was overreacting
dr «okonkwo» put me on new meds
is «emily» mad at me
its for my daughter «aoife»
sign it from «luis hernandez» pls
«wei zhang» from accounting emailed again
good night, «rose»!
i think «fatima» and «yusuf» are dating
I told «nikhil» about the job.
forward this to «hannah baker» asap
my sister «ivy» hates it
"""
CAPITALS = """
MY NAME IS «GERALD» AND I WANT A REFUND
WHY DID «SIOBHAN» LEAVE
Signed, «MARIA GONZALEZ»
Please thank Mrs. «Abernathy» for the cake.
For my take on Mrs. «Lennox», see below.
Dr «Watson» said that my blood pressure is high.
Was Dr Watson a real doctor?
Is Mr Darcy a good man?
Mr. Putin said that the war would go on.
Prof. «Lindqvist» rejected my draft.
I spoke to «J. R. Whitfield» on Monday.
The form was signed by «Carla M. Devereux».
That is «Nadia»'s laptop, not «James»' tablet.
«Anne-Marie Leclerc-Dubois» will chair it.
Send it to «Pieter van der Merwe» today.
«José Ángel Muñoz» and «Zoë Brontë» are coming.
«Seán O'Callaghan» owes me £40.
«Angus McAllister» rang twice.
«Will» is my brother.
Dear «Thandiwe»,
Hi «Bartholomew»!
«Nguyễn Thị Hương» is my tutor.
**«Ingrid Solheim»** - project lead
What's your name? «Xiomara»
my name is «李明»
我的朋友叫 «Jessica» 她很好
"""
CODE = """
author = "«Rebecca Thornton»"
total = 0  # ask «Gustavo» why this is zero
// written by «Henrik Larsen»
{"name": "«Amara Nwosu»", "age": 31}
def parse_args(argv): return Parser(argv).run()
from sklearn.linear_model import LogisticRegression
const userName = getUser(ctx).displayName;
optimizer = Adam(model.parameters(), lr=0.001)
run `kubectl` then check stderr_log
"""
NO_NAMES = """
i will call you in may
Will you mark my essay?
May I have the bill, please?
The meeting is on 3 May 2024 and costs $1,299.50.
upgrade from v2.14.1 to 3.0.0
is chatgpt better than claude at python
Thanks, Claude! ChatGPT could not do it.
hey siri, whats the weather
I moved from Berlin to Toronto to work at «Siemens».
lol idk tbh, thx anyway
i definately dont recieve emails on teh weekend
i hope the rose survives the frost
whats a good recipe for sourdough with thyme and garlic
PLEASE HELP ME FIX THIS NOW
Call me tomorrow.
my name is not important
今天天气很好，我们去公园散步吧。
お名前は何ですか？
"""
OTHER_LANGUAGES = """
Мою сестру зовут «Варвара Лыкова», помоги написать ей письмо
我同事«周雨桐»又迟到了
같이 일하는 «한도윤» 씨에게 보낼 메일 써줘
同僚の«森川»さんにお礼のメールを書いて
اكتب رسالة شكر إلى زميلي «طارق الحربي»
मेरी बहन «अनुष्का वर्मा» के लिए कविता लिखो
Die Rechnung für den Kühlschrank liegt seit Dienstag auf dem Küchentisch.
Живу по адресу «ул. Садовая, д. 14, кв. 9»
寄到«杭州市西湖区文三路88号3单元502室»
주소는 «서울시 마포구 성미산로 21길 7»입니다
"""
PUBLIC_OR_NOT = """
Who wrote Hamlet, and was it really William Shakespeare?
Explain Ohm's law like Richard Feynman would.
Что написал Лев Толстой?
爱因斯坦是哪一年出生的？
is freekeh better than bulgur with harissa
My neighbour «Andrew Jackson» keeps parking on my lawn.
I work at «Hollis & Wray» and my son goes to «Fernhill Primary».
we live in «Nether Wallop» but i grew up in London
"""
CASES = [
    line
    for block in (OTHER_LANGUAGES, PUBLIC_OR_NOT, LOWER_CASE, CAPITALS, CODE, NO_NAMES)
    for line in block.strip().splitlines()
]


def masked_text(text, **policy):
    result = mask_conversation(conversation(text), mode="full", policy=Policy(**policy))
    return result["turns"][0]["text"].replace(PROPER_NOUN, "*")


@pytest.mark.parametrize("case", CASES)
def test_names_go_and_the_rest_stays(case):
    once = mask_conversation(conversation(re.sub("[«»]", "", case)), mode="full")
    assert ANY_TOKEN.sub("*", once["turns"][0]["text"]) == re.sub("«.*?»", "*", case)
    assert mask_conversation(once, mode="full") == once


def test_a_long_turn_is_read_to_its_end():
    names = ["Helen", "Rajesh", "Olga", "Mateo", "Chloe", "Ibrahim"] * 12
    text = " and then ".join(f"we spoke with {name}" for name in names)
    assert masked_text(text) == " and then ".join(["we spoke with *"] * len(names))


def test_places_and_organisations_go_only_when_asked():
    text = "Leila moved to New York, where Siemens has a factory."
    assert masked_text(text) == "* moved to New York, where Siemens has a factory."
    assert masked_text(text, places=True) == "* moved to *, where * has a factory."


@pytest.mark.parametrize("key", ["author", "customer_name", "last name", "user"])
def test_a_bare_surname_goes_from_a_field_that_names_a_person(key):
    record = conversation("Hello") | {"meta": {key: "Okafor", "topic": "Transcript"}}
    assert mask_conversation(record, mode="full")["meta"] == {key: PROPER_NOUN, "topic": "Transcript"}
