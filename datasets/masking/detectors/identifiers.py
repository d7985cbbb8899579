"""Card, account and document numbers that only a nearby word gives away."""

import re
from collections.abc import Iterator

from datasets.masking.detectors.phones import PHONE_CUE
from datasets.masking.spans import Span

_NUMBER = r"[ _]?(?:number|num|no|nr|\#)"
_CUE = re.compile(
    rf"""(?<![a-z])(?:
      (?P<id>passport|passeport|pasaporte|reisepass(?:nummer)?|ssn|social[ ]security|national[ ]insurance
        |(?:driver'?s?'?|driving)[ _]?licen[cs]e|licen[cs]e[ ]plate|führerschein(?:nummer)?
        |(?:national|tax|student|employee|patient|member|voter|state|my)[ _]id|id(?:entity)?[ ]card
        |(?:id|identity|identification|licen[cs]e|tax|nhs|ni|insurance|policy|student|visa|dl|sin){_NUMBER}
        |medicare|aadhaa?r|dni|cpf|curp|bsn|pesel|personnummer|nric|itin|steuer-?id|personalausweis|паспорта?)
      |(?P<bank>iban|sort[ _-]?code|bsb|(?:account|acct|acc|routing|transit|aba){_NUMBER}|bank[ _]account
        |kontonummer)
      |(?P<card>(?:credit|debit|bank)[ _]?card|(?:card|cc){_NUMBER}|mastercard|amex|maestro|kreditkarte)
      |(?P<weak_id>licen[cs]e)|(?P<weak_bank>account|acct|a/c|routing|konto|compte|cuenta)
      |(?P<weak_card>card|cc|visa|tarjeta|carte)
    )s?(?![a-z])
    |(?P<id_>身份证|身分證|护照|護照|驾照|驾驶证|パスポート|旅券|免許証|マイナンバー
        |여권|주민등록|جواز|الهوية|דרכון|תעודת[ ]זהות)
    |(?P<bank_>账号|帳號|账户|口座|계좌|حساب|חשבון)|(?P<card_>卡号|信用卡|银行卡|カード番号|카드)""",
    re.IGNORECASE | re.VERBOSE,
)
# Only joining words: "account number is 12345", but not "account has 12345".
_JOIN = re.compile(
    r"(?>(?:[ \n:=#.,*`\"'(-]|(?:number|num|no|nr|code|id|is|it's|was|are|reads|details|est|es|ist)(?![a-z])"
    r"|号码|号|番号|是|为|は|번호|는|은|رقم|هو|מספר){0,12})",
    re.IGNORECASE,
)
_GROUP = r"(?=[A-Za-z]{0,9}\d)[A-Za-z0-9]{1,34}+"
_VALUE = re.compile(
    rf"(?<![A-Za-z0-9])(?:[A-Z]{{1,3}}[ -])?{_GROUP}"
    rf"(?>(?:[-./]{_GROUP}| (?:[A-Z]{{4}} )?(?=[A-Z]{{0,4}}\d\w)[A-Z0-9]{{2,12}}+(?![a-z])){{0,8}})"
    r"(?:-[A-Z](?![A-Za-z]))?",
    re.ASCII,
)
_SENTENCE_END = re.compile(r"[.!?] |[。\n]")
_REACH = 45


def has_cue(label: str) -> bool:
    return bool(_CUE.search(label) or PHONE_CUE.search(label))


def find_cued_identifiers(text: str) -> Iterator[Span]:
    for cue in _CUE.finditer(text):
        group = cue.lastgroup or ""
        kind = group.removeprefix("weak_").rstrip("_")
        joined = _JOIN.match(text, cue.end())
        # The window only bounds the search; a value is far shorter than the room left for it.
        for value in _VALUE.finditer(text, cue.end(), cue.end() + _REACH + 400):
            gap = text[cue.end() : value.start()]
            if joined and value.start() <= joined.end():
                needed = 8 if kind == "card" else 6 if group.startswith("weak_") else 5
            elif len(gap) > _REACH or _SENTENCE_END.search(gap):
                break
            else:
                needed = 12 if kind == "card" else 9 if group.startswith("weak_") else 7
            if sum(map(str.isdigit, value[0])) >= needed:
                yield Span(*value.span(), kind)
