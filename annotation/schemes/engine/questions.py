"""What a question in a scheme file may say. docs/reference/schemes.md is the reference."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

Key = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=60)]
Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=5000)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]

QuestionType = Literal[
    "choice",
    "multi",
    "boolean",
    "scale",
    "scores",
    "number",
    "date",
    "text",
    "spans",
    "turn",
    "persona_line",
    "alternative",
    "group",
    "derived",
]
About = Literal["user", "assistant", "turn", "conversation", "person"]
# What the data must have for a question to be asked.
Need = Literal["alternatives", "persona_lines", "implicit_persona"]
NEEDED_BY_TYPE: dict[str, Need] = {"alternative": "alternatives", "persona_line": "persona_lines"}
TIE = "tie"

# In the order that they are handed out. The labelling page keeps the other letters for itself.
ANSWER_KEYS = "1234567890qwetyuipaghlxcvbnm"

# The fields that belong to some types only, and which of them each type must have.
OWN_FIELDS: dict[str, dict[str, bool]] = {
    "choice": {"choices": True},
    "multi": {"choices": True},
    "number": {"min": False, "max": False},
    "scale": {"min": False, "max": False, "points": False},
    "turn": {"points_to": False, "later_only": False},
    "group": {"questions": True},
    "scores": {"questions": True},
    "derived": {"source": True, "mapping": True, "otherwise": False},
}
TYPED_FIELDS = {name for fields in OWN_FIELDS.values() for name in fields}


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Choice(Part):
    key: Key
    name: Name
    definition: Words = ""
    example: Words = ""
    near_miss: Words = ""
    shortcut: str = ""


class Condition(Part):
    """Holds when an earlier question's answer is one of `is`, or is given and none of `is_not`."""

    model_config = ConfigDict(serialize_by_alias=True)

    question: Key
    is_: list[bool | int | str] = Field(default=[], alias="is")
    is_not: list[bool | int | str] = []

    def holds(self, answers: dict[str, Any]) -> bool:
        if self.question not in answers:
            return False
        value = answers[self.question]
        given = value if isinstance(value, list) else [value]
        return any(each in self.is_ if self.is_ else each not in self.is_not for each in given)


class Option(Part):
    title: Name
    help: Words = ""


class Question(Part):
    key: Key
    type: QuestionType
    title: Name
    prompt: Words = ""
    help: Words = ""
    example: Words = ""
    near_miss: Words = ""
    about: About = "assistant"
    required: bool = True
    when: Condition | None = None
    option: Key | None = None
    needs: Need | None = None

    choices: list[Choice] = Field(default=[], max_length=100)
    min: int = Field(default=1, ge=-(10**9), le=10**9)
    max: int = Field(default=5, ge=-(10**9), le=10**9)
    points: dict[int, Name] = {}
    points_to: Literal["user", "assistant", "turn"] = "turn"
    later_only: bool = False
    questions: list["Question"] = Field(default=[], max_length=len(ANSWER_KEYS))
    source: Key | None = None
    mapping: dict[Key, Key] = {}
    otherwise: Key | None = None

    @property
    def values(self) -> tuple[Any, ...]:
        """Every possible answer, in order, where they can be listed."""
        match self.type:
            case "boolean":
                return (True, False)
            case "scale":
                return tuple(range(self.min, self.max + 1))
            case "derived":
                return tuple(dict.fromkeys(filter(None, [*self.mapping.values(), self.otherwise])))
        return tuple(choice.key for choice in self.choices)

    @property
    def is_free_text(self) -> bool:
        """A worker's own words, which are masked, erased with the worker, and never compared or scored."""
        return self.type == "text"

    @property
    def is_countable(self) -> bool:
        return bool(self.values)

    @property
    def is_about_turns(self) -> bool:
        return self.about not in ("conversation", "person")

    @property
    def picks_a_reply(self) -> bool:
        return any(each.type == "alternative" for each in [self, *self.questions])

    @property
    def all_needs(self) -> list[Need]:
        return [need for need in (self.needs, NEEDED_BY_TYPE.get(self.type)) if need]

    def spelt_out(self) -> dict[str, Any]:
        data = self.model_dump(mode="json", exclude=TYPED_FIELDS - OWN_FIELDS.get(self.type, {}).keys())
        if self.questions:
            data["questions"] = [part.spelt_out() for part in self.questions]
        return data

    def describe(self, value: Any) -> str:
        """An answer in plain words. Imported answers need not fit, so this takes anything."""
        if isinstance(value, bool):
            return "Yes" if value else "No"
        if self.type == "turn" and isinstance(value, int):
            return f"Turn {value + 1}"
        if self.type == "persona_line" and isinstance(value, int):
            return f"Line {value + 1}"
        if self.type == "alternative" and (value == TIE or isinstance(value, int)):
            return (
                "A tie" if value == TIE else f"Alternative {value}" if value else "The reply that was shown"
            )
        if self.type == "spans" and isinstance(value, dict):
            return f"Characters {value.get('start')} to {value.get('end')}"
        if self.type == "multi" and value == []:
            return "None of these"
        if isinstance(value, list):
            return "; ".join(map(self.describe, value))
        if isinstance(value, dict) and self.type == "group":
            return ", ".join(
                f"{q.title}: {q.describe(value[q.key])}" for q in self.questions if q.key in value
            )
        return next((choice.name for choice in self.choices if choice.key == value), str(value))
