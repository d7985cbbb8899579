from annotation.schemes.engine import Question

_LEVELS = {
    "choice": "nominal",
    "boolean": "nominal",
    "derived": "nominal",
    "date": "nominal",
    "turn": "nominal",
    "persona_line": "nominal",
    "alternative": "nominal",
    "scale": "ordinal",
    "number": "interval",
    "multi": "masi",
    "spans": "spans",
}


def level_of(question: Question) -> str | None:
    """None where answers cannot be compared, or where each rater answers about themselves."""
    return None if question.about == "person" else _LEVELS.get(question.type)
