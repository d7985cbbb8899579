"""The seven mask tokens of Kim et al. 2024, spelt as they are in stored text and in exports."""

import re

LINK = "[MASKED: LINK]"
URL = "[MASKED: URL]"
PROPER_NOUN = "[MASKED: PROPER NOUN]"
USER_CONTENT = "[MASKED: USER CONTENT]"
WHOLE_PROMPT = "[MASKED: WHOLE PROMPT]"
WHOLE_RESPONSE = "[MASKED: WHOLE RESPONSE]"
WHOLE_CHAT = "[MASKED: WHOLE CHAT]"

# The kind of a mask of which only the token is known.
KIND_OF_TOKEN = {
    LINK: "link",
    URL: "url",
    PROPER_NOUN: "name",
    USER_CONTENT: "other",
    WHOLE_PROMPT: "prompt",
    WHOLE_RESPONSE: "response",
    WHOLE_CHAT: "chat",
}
TOKENS = tuple(KIND_OF_TOKEN)
ANY_TOKEN = re.compile("|".join(map(re.escape, TOKENS)))
