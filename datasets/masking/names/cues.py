"""The words round a name that say it is one."""

import re


def _ending(pattern: str) -> re.Pattern[str]:
    """Matches the end of the words before a name, which are in lower case with a space after each."""
    return re.compile(rf"(?:^| )(?:{pattern}) $")


_RELATIONS = (
    "friend|wife|husband|partner|boyfriend|girlfriend|bf|gf|ex|son|daughter|brother|sister|cousin|niece|nephew"
    "|mum|mom|mother|dad|father|aunt|auntie|uncle|grandma|grandpa|boss|manager|colleague|coworker|teacher"
    "|neighbou?r|roommate|flatmate|classmate|landlord|therapist|kid|baby|fianc[eé]e?|buddy|mate|client|student"
)

# What follows is a name, whatever the model thinks.
NAMING = _ending(
    r"(?:(?:my|his|her|their|your|ur|whose|'s) (?:\w+ )?(?:name|surname|nickname)"
    r"|^(?:(?:first|last|full) )?name)"
    r"(?: is| was| 's|s| :)(?: :)?(?: \"| ')?"
)
TITLE = _ending(r"(?:mr|mrs|ms|mx|dr|prof)(?: \.)?")
# What follows is a name unless it is an ordinary word.
STRONG = _ending(
    rf"(?:call|calls|called) (?:me|him|her)(?: \"| ')?|i go by|miss|professor|doctor|dear"
    rf"|(?:my|our|his|her) "
    rf"(?:\w+ )?(?:{_RELATIONS})(?: ,)?(?: is)?(?: named| called)?|(?:regards|sincerely|signed)(?: ,)?"
)
# What follows is often a name, so it is worth the model's opinion.
WEAK = _ending(
    r"(?:hi|hey|hello|thanks|thank you|thx|cheers|bye|sorry|morning|night|love|best)(?: ,)?"
    r"|tell|told|ask|asked"
    rf"|text|texted|email|emailed|met|meet|call|called|named|invite|invited|with|cc|ping|{_RELATIONS}"
    r"|(?:poem|gift|present|card|message|letter|note|speech|song|reply|apology|bday) (?:for|to|from|about)"
    r"|(?:talk|talked|talking|spoke|speak|wrote|write|married|sorry|said|say|sent|send it) to|dating"
    r"|i 'm|im|i am|this is|it 's|me and|i and"
)
# The words after a name.
FOLLOWING = re.compile(
    r"(?:said|says|told|tells|asked|asks|thinks|wants|texted|called|keeps|and (?:i|me)"
    r"|'s|here|is my|was my|is from|lives|works) "
)
# Either side of someone who is spoken to, as in "good night, rose!".
ADDRESSING = re.compile(r", \0(?:[.!?]| $)")
# A key, a column or a question whose value is a person's name.
LABEL = re.compile(
    r"(?:^(?:(?:user|full|first|last|given|family|display|real|nick|sur|author|customer|contact) ?)?name"
    r"|\b(?:your|ur|his|her|their) (?:\w+ )?name(?: please| again)?|\bcall you|\bwho (?:are you|is this)"
    r"|^(?:speaker|author|sender|owner|recipient|customer|participant|user))$",
    re.IGNORECASE,
)
