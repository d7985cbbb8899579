"""A first pass over a table's rows, for what a sample cannot show."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from datasets.formats.column_names import FLAGS, title_key
from datasets.formats.files.csv_reader import column_letter
from datasets.formats.people import person_id
from datasets.formats.records import Note
from datasets.formats.speakers import FIRST_IS_USER, Cast, label_key
from datasets.formats.system_replies import alternates, is_instruction
from datasets.formats.tables.files import Table
from datasets.formats.tables.ids import RepeatedIds
from datasets.formats.tables.plan import SMALL_ID, TablePlan
from datasets.formats.tables.raters import Raters, find_raters

MAX_LABELS = 10_000
# In corpora of rated dialogues, the text of a last row that rates the whole conversation.
OVERALL = "OVERALL"


@dataclass
class Survey:
    # Some conversation's rows are apart from each other.
    interleaved: bool = False
    # Blank rows stand only where a conversation could end.
    gaps_divide: bool = False
    # Different people's conversations have one id, or none, so the person tells them apart.
    people_divide: bool = False
    labels: Counter[str] = field(default_factory=Counter)
    first_rows: dict[str, int] = field(default_factory=dict)
    # The lead's roles, and those that a column such as is_user implies.
    chosen: dict[str, str] = field(default_factory=dict)
    cast: Cast = field(default_factory=lambda: Cast((), {}))
    # The speaker called "system" is the assistant.
    system_replies: bool = False
    # One speaker with no known role is in every chat, and so is the assistant.
    has_constant_speaker: bool = False
    raters: Raters | None = None
    # A column that is no part of the id, yet seems to tell conversations apart.
    divider: int | None = None
    problem: str = ""

    @property
    def overflowed(self) -> bool:
        return len(self.labels) >= MAX_LABELS

    @property
    def roles_vary(self) -> bool:
        """Whether the order of speaking decides roles, and so must be judged in each conversation."""
        return self.cast.convention == FIRST_IS_USER


class _Sessions:
    """Tells ids that start again for each person from a group's chat, whose replies are no one person's."""

    def __init__(self) -> None:
        self._speakers: dict[tuple[str, str], set[str]] = {}
        self._last = ("", "")
        self.interleaved = False

    def add(self, id: str, person: str, label: str) -> None:
        key = (id or self._last[0], person)
        if len(self._speakers) >= MAX_LABELS and key not in self._speakers:
            self.interleaved = True  # No longer known, and joining is always safe.
            return
        self.interleaved = self.interleaved or (key != self._last and key in self._speakers)
        if len(labels := self._speakers.setdefault(key, set())) < 2:
            labels.add(label)
        self._last = key

    def are_by_person(self, has_roles: bool) -> bool:
        sharing = Counter(id for id, _person in self._speakers if SMALL_ID.fullmatch(id))
        people = len({person for _id, person in self._speakers})
        two_sided = sum(len(labels) > 1 for labels in self._speakers.values())
        return max(sharing.values(), default=0) >= max(2, people / 2) and (
            not has_roles or two_sided >= 0.6 * len(self._speakers)
        )


class _Turns:
    """The pattern of a role column: who follows whom, and what lies between blank rows."""

    def __init__(self) -> None:
        # Each change of speaker within a conversation. "" is its end.
        self._changes: Counter[tuple[str, str]] = Counter()
        self._gaps: set[tuple[str, str]] = set()
        self._stretches: Counter[bool] = Counter()
        self._id = self._last = ""
        self._is_two_sided = False
        self.has_overall = False

    def add(self, id: str, label: str, text: str, after_gap: bool) -> None:
        if after_gap:
            if len(self._gaps) < MAX_LABELS:
                self._gaps.add((self._last, label))
            self._stretches[self._is_two_sided] += 1
            self._is_two_sided = False
        ends = id != self._id or after_gap or (label != self._last and is_instruction(text))
        if self._last and (ends or label != self._last):
            if len(self._changes) < MAX_LABELS:
                self._changes[self._last, "" if ends else label] += 1
            self._is_two_sided = self._is_two_sided or not ends
        self._id, self._last = id, label
        self.has_overall = self.has_overall or text == OVERALL

    def system_replies(self, roles: Mapping[str, str | None]) -> bool:
        changes = self._changes + Counter([(self._last, "")])
        after_user = Counter[str | None]()
        for (before, after), count in changes.items():
            after_user[roles.get(after)] += count * (roles.get(before) == "user")
        return "assistant" not in roles.values() and alternates(after_user.total(), after_user["system"])

    def gaps_divide(self, roles: Mapping[str, str | None]) -> bool:
        count = self._stretches.total()
        return count > 0 and (
            (count >= 3 and self._stretches[True] >= 0.9 * count)
            or all(roles.get(before) == "assistant" != roles.get(after) for before, after in self._gaps)
        )


def survey_table(table: Table, plan: TablePlan, chosen: Mapping[str, str]) -> Survey:
    survey = Survey(chosen=dict(chosen), raters=find_raters(table, plan))
    id_at, role_at = plan.places.get("conversation"), plan.places.get("role")
    if plan.layout == "conversation" or (id_at is None and role_at is None):
        return survey
    person_at = None if plan.person_at in (id_at, role_at) else plan.person_at
    text_at, width = plan.places.get("text", 0), len(table.columns)
    id_of = plan.id_reader()
    sessions, repeated = _Sessions(), RepeatedIds(plan, table.columns, survey.raters)
    seen: set[int] = set()
    speakers: dict[str, set[str]] = {}
    labels, last_id, in_gap, turns = survey.labels, "", False, _Turns()
    for row in table.rows():
        if isinstance(row, Note) or row.above_header or row.cells == table.titles:
            continue
        cells = row.cells if len(row.cells) >= width else row.cells + [""] * width
        if (id := id_of(cells)) and id != last_id:
            survey.interleaved = survey.interleaved or hash(id) in seen
            if not survey.interleaved:
                seen.add(hash(id))
            last_id = id
        if any(cells):
            repeated.add(last_id, "" if role_at is None else label_key(cells[role_at]), cells)
        if person_at is not None and (person := person_id(cells[person_at])):
            sessions.add(id, person, "" if role_at is None else label_key(cells[role_at]))
        if role_at is None:
            continue
        if not (label := cells[role_at].strip()):
            in_gap = in_gap or (bool(labels) and not "".join(cells).strip())
            continue
        turns.add(last_id, label_key(label), cells[text_at], in_gap and id_at is None)
        if last_id in speakers or len(speakers) < MAX_LABELS:
            speakers.setdefault(last_id, set()).add(label_key(label) if len(labels) < MAX_LABELS else "")
        if label in labels:
            labels[label] += 1
        elif len(labels) < MAX_LABELS:
            labels[label], survey.first_rows[label] = 1, row.number
        in_gap = False
    survey.divider = repeated.divider()
    if plan.person_at not in plan.id_places and sessions.are_by_person(role_at is not None):
        survey.people_divide, survey.interleaved = True, id_at is not None and sessions.interleaved
    if role_at is not None:
        _cast(survey, title_key(table.columns[role_at]), role_at)
        chats = [each for each in speakers.values() if len(each) > 1]
        if survey.roles_vary and chats and len(always := set.intersection(*chats) - {""}) == 1:
            survey.has_constant_speaker = True
            survey.chosen = dict.fromkeys(always, "assistant") | survey.chosen
            survey.cast = Cast(labels, survey.chosen)
        systems = [key for key, role in survey.cast.roles.items() if role == "system"]
        if not any(key in chosen for key in systems) and turns.system_replies(survey.cast.roles):
            survey.system_replies = True
            survey.chosen |= dict.fromkeys(systems, "assistant")
            survey.cast.roles |= dict.fromkeys(systems, "assistant")
        survey.gaps_divide = not turns.has_overall and turns.gaps_divide(survey.cast.roles)
    return survey


def _cast(survey: Survey, title: str, place: int) -> None:
    if role := FLAGS.get(title):
        other = "assistant" if role == "user" else "user"
        implied = dict.fromkeys(("true", "1", "yes", "y", "t"), role)
        survey.chosen = implied | dict.fromkeys(("false", "0", "no", "n", "f"), other) | survey.chosen
    survey.cast = Cast(survey.labels, survey.chosen)
    if role:
        survey.cast.names.clear()
    open_labels = [label for label in survey.labels if survey.cast.roles[label_key(label)] is None]
    # A stray row or two is skipped and reported. A third party needs an answer.
    if sum(survey.labels[label] for label in open_labels) > max(1, survey.labels.total() // 50):
        survey.problem = (
            f"row {survey.first_rows[open_labels[0]]}: Column {column_letter(place)} names a speaker who is"
            " neither the user nor the assistant. Choose a role for each speaker, or write user, assistant,"
            " system or tool there."
        )
