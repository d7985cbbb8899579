"""Account names: @mentions, those said to be on a platform, and the user in a home folder's path."""

import re
from collections.abc import Iterator

from datasets.masking.spans import Span

_PLATFORM = (
    r"insta(?:gram)?|ig|twitter|tiktok|snap(?:chat)?|discord|telegram|reddit|github|venmo|cashapp|skype|wechat"
    r"|steam|psn|twitch|linkedin|facebook"
)
_WORTH_A_LOOK = re.compile(rf"[@#\\/]|(?i:user ?name|handle|gamertag|\b(?:{_PLATFORM})\b)|微信")
_MENTION = re.compile(
    r"(?<![A-Za-z0-9_@./\\=`-])@([A-Za-z_](?>(?:[A-Za-z0-9_]|\.(?=[A-Za-z0-9_])){1,30}))(?![(/=\[-])"
)
_TAGGED = re.compile(r"(?<![\w/])(?:/?u/[A-Za-z][\w-]{2,20}+(?![/.]\w)|[A-Za-z][\w.]{2,30}+#[0-9]{4}\b)")
_SAID = re.compile(
    rf"""(?:
      \b(?:my|his|her|their)[ ]
      (?:(?:{_PLATFORM})(?:[ ](?:handle|user[ ]?name|name|id|tag|account))?|user[ ]?name|handle|gamertag)
      (?:[ ]on[ ]\w+)?(?:[ ]is|'s|:)
    | \b(?:add|follow|find|dm)[ ]me[ ]on[ ](?:{_PLATFORM})(?:[ ]at|[ ]as|:|,)
    | (?P<label>\b(?:{_PLATFORM}|user[ ]?name|gamertag):)
    | 微信号?[是:]
    )[ ]?["']?(?P<name>[$A-Za-z0-9_][A-Za-z0-9_.-]{{2,31}}+)""",
    re.IGNORECASE | re.VERBOSE,
)
_HOME_FOLDER = re.compile(
    r"(?:(?<![\w.])/(?:Users|home)/|[A-Za-z]:(?:\\{1,2}|/)Users(?:\\{1,2}|/))([^\s/\\<>{}$%\"'`]{2,40}+)"
)
_IN_CODE = re.compile(
    r"media|import|charset|keyframes|supports|layer|tailwind|apply|mixin|include|extend|params?|returns?"
    r"|throws|type|typedef|author|see|since|deprecated|example|override|property|\w+method"
    r"|dataclass|test|autowired|component|entity|bean|service|interface|implementation|end|state|echo"
    r"|everyone|here|all|channel|user(?:name)?|handle|mention|name|home|work|school"
    r"|(?:app|api|bp|bot|click|client|functools|pytest|router|tf|torch)\..+"
)
_NOT_A_NAME = re.compile(
    r"(?:your)?(?:user)?(?:name)?|you|admin|root|ubuntu|public|shared|default|runner|node|app|not|the|still"
    r"|private|down|broken|gone|full|just|now|also|too|very|really|empty|wrong|invalid|taken"
)
_DECORATED = re.compile(r"[ \t]*\r?\n[ \t]*(?:@|def |async |class |public |private |protected |export |fun )")


def find_handles(text: str) -> Iterator[Span]:
    if not _WORTH_A_LOOK.search(text):
        return
    for match in _MENTION.finditer(text):
        is_code = _DECORATED.match(text, match.end()) or re.match(
            r" ?(?:=|[A-Z]{3,}\b)", text[match.end() :][:6]
        )
        if not _IN_CODE.fullmatch(match[1].lower()) and not is_code:
            yield Span(*match.span(), "handle")
    for match in _TAGGED.finditer(text):
        if not match[0].lower().startswith(("issue", "order", "ticket", "bug", "color", "colour", "invoice")):
            yield Span(*match.span(), "handle")
    for match in _SAID.finditer(text):
        name = match["name"].rstrip(".-")
        # After a bare label, a plain word is more often a description or a type than an account.
        is_plain = name.replace("-", "").isalpha() and (match["label"] or name.endswith(("ing", "ed")))
        if (
            not _NOT_A_NAME.fullmatch(name.lower())
            and not is_plain
            and not text.startswith(("(", "["), match.end())
        ):
            yield Span(match.start("name"), match.start("name") + len(name), "handle")
    for match in _HOME_FOLDER.finditer(text):
        if not _NOT_A_NAME.fullmatch(re.sub("[_-]", "", match[1].lower())):
            yield Span(*match.span(1), "handle")
