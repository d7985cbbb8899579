"""The tables that cached statistics read, and what a change to each outdates."""

from dataclasses import dataclass

from datasets.versions import Part

INSERT, UPDATE, DELETE = EVENTS = ("INSERT", "UPDATE", "DELETE")


@dataclass(frozen=True)
class Watch:
    """`owner` selects the dataset and batch of a changed `row`, with batch 0 for the whole dataset.

    An update counts if it changes one of the columns in `only`, or else any that is not in `ignored`.
    Only rows that meet `where`, before or after, count.
    """

    table: str
    part: Part
    owner: str
    events: tuple[str, ...] = EVENTS
    only: str = ""
    ignored: str = ""
    where: str = "true"


def _batch(key: str = "row.batch_id") -> str:
    return f"SELECT dataset_id AS dataset, id AS batch FROM annotation_batch WHERE id = {key}"


def _project(key: str) -> str:
    return f"SELECT id AS dataset, 0 AS batch FROM datasets_dataset WHERE project_id = {key}"


def _enrolments(match: str) -> str:
    return (
        "SELECT b.dataset_id AS dataset, b.id AS batch FROM annotation_enrolment e "
        f"JOIN annotation_batch b ON b.id = e.batch_id WHERE {match}"
    )


_DATASET = "SELECT row.dataset_id AS dataset, 0 AS batch"
_ENROLMENT = _enrolments("e.id = row.enrolment_id")
# What an import stores counts once it is published, so that it outdates nothing until then.
_TURN = (
    "SELECT dataset_id AS dataset, 0 AS batch FROM datasets_conversation "
    "WHERE id = row.conversation_id AND is_ready"
)
_ANSWER = (
    "SELECT dataset_id AS dataset, COALESCE(row.batch_id, 0) AS batch FROM datasets_conversation "
    "WHERE id = row.conversation_id AND (is_ready OR row.batch_id IS NOT NULL)"
)
_LABEL = (
    "SELECT c.dataset_id AS dataset, COALESCE(a.batch_id, 0) AS batch FROM annotation_annotation a "
    "JOIN datasets_conversation c ON c.id = a.conversation_id "
    "WHERE a.id = row.annotation_id AND a.is_current AND (c.is_ready OR a.batch_id IS NOT NULL)"
)
_RUN_OF_JOB = _batch("(SELECT batch_id FROM annotation_modelrun WHERE job_id = row.id)")
_RUN = _batch("(SELECT batch_id FROM annotation_modelrun WHERE id = row.run_id)")
_NOT_COMPUTED = "(row.batch_id IS NULL OR row.method IN ('adjudicated', 'ambiguous'))"
# Not a replaced answer, nor a reviewer's note.
_IS_CURRENT = "row.is_current"
_LATER = (UPDATE, DELETE)

# A claim, a submit and an autosave update one row of these, for which a row's trigger is the cheaper kind.
UPDATED_SINGLY = frozenset(
    {"annotation_slot", "annotation_enrolment", "annotation_assignment", "annotation_participation"}
)

WATCHES = (
    Watch("accounts_project", Part.SETUP, _project("row.id"), (UPDATE,)),
    Watch("accounts_annotator", Part.WORK, _enrolments("e.annotator_id = row.id"), (UPDATE,)),
    Watch(
        "accounts_apitoken", Part.WORK, _enrolments("e.annotator_id = row.annotator_id"), only="annotator_id"
    ),
    Watch("jobs_job", Part.SETUP, _RUN_OF_JOB, (UPDATE,), only="state"),
    Watch(
        "datasets_dataset",
        Part.SETUP,
        "SELECT row.id AS dataset, 0 AS batch",
        (UPDATE,),
        ignored="originals_purged_through",
    ),
    Watch("datasets_upload", Part.SETUP, _DATASET, _LATER, only="name format options masking lacks_model"),
    Watch("datasets_conversation", Part.ADDITIONS, _DATASET, (INSERT,), where="row.is_ready"),
    Watch("datasets_conversation", Part.CONVERSATIONS, _DATASET, _LATER, where="row.is_ready"),
    # A new turn comes with its conversation or its `turn_count`. A trigger would slow imports on SQLite.
    Watch("datasets_turn", Part.CONVERSATIONS, _TURN, _LATER),
    Watch("annotation_schemeversion", Part.SETUP, _project("row.project_id")),
    Watch("annotation_batch", Part.SETUP, "SELECT row.dataset_id AS dataset, row.id AS batch"),
    Watch("annotation_item", Part.ADDITIONS, _batch(), (INSERT,)),
    Watch("annotation_item", Part.SETUP, _batch(), _LATER, ignored="extra_raters"),
    Watch("annotation_item", Part.WORK, _batch(), (UPDATE,), only="extra_raters"),
    Watch("annotation_slot", Part.WORK, _batch(), ignored="holder_id expires_at"),
    Watch("annotation_enrolment", Part.WORK, _batch(), ignored="standing"),
    Watch("annotation_enrolment", Part.SETUP, _batch(), (UPDATE,), only="standing"),
    Watch("annotation_assignment", Part.WORK, _ENROLMENT, (INSERT, DELETE)),
    # Not an autosave.
    Watch("annotation_assignment", Part.WORK, _ENROLMENT, (UPDATE,), where="row.state <> 'active'"),
    Watch(
        "annotation_annotation",
        Part.WORK,
        _ANSWER,
        (INSERT, UPDATE),
        ignored="is_announced",
        where=_IS_CURRENT,
    ),
    Watch("annotation_annotation", Part.SETUP, _ANSWER, _LATER, only="left_out is_excluded is_gold"),
    Watch("annotation_label", Part.WORK, _LABEL),
    Watch("annotation_resolution", Part.DECISIONS, _ANSWER, where=_NOT_COMPUTED),
    Watch("annotation_resolution", Part.RESULTS, _ANSWER, _LATER, where=f"NOT {_NOT_COMPUTED}"),
    Watch("annotation_consensus", Part.SETUP, _batch(), (UPDATE,), only="method"),
    Watch("annotation_gold", Part.SETUP, _batch()),
    Watch("annotation_study", Part.SETUP, _batch()),
    Watch(
        "annotation_participation",
        Part.WORK,
        _ENROLMENT,
        ignored="last_seen_at work_seconds training_seconds keeps_place in_files_until",
    ),
    Watch("annotation_participation", Part.SETUP, _ENROLMENT, (UPDATE,), only="left_out"),
    Watch("annotation_modelitem", Part.WORK, _RUN),
    Watch("annotation_modelrun", Part.SETUP, _batch(), only="job_id model covers_dataset temperature seed"),
)
