"""What a later version has taken away from an earlier one. Each function yields a line for each break."""

from math import inf

# These limits are the column's, and differ between SQLite and Postgres.
OF_COLUMNS = {limit for bits in (15, 31, 63) for limit in (2**bits - 1, -(2**bits))}
UPPER, LOWER = ("maximum", "maxLength", "maxItems"), ("minimum", "minLength", "minItems")


def in_data(old, new, place=""):
    """An object may gain keys. All else must be equal."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from in_data(value, new[key], f"{place} {key}") if key in new else [f"{place} {key}: gone"]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, pair in enumerate(zip(old, new, strict=True)):
            yield from in_data(*pair, f"{place} {number}")
    elif old != new:
        yield f"{place}: was {old!r:.100}, is {new!r:.100}"


def in_calls(old, new):
    for name, was in old.items():
        if name not in new:
            yield f"{name}: gone"
            continue
        for key, words in was.items():
            now = new[name][key]
            if key == "required":
                yield from (f"{name}: now needs {word}" for word in now if word not in words)
            elif key == "positional" and now[: len(words)] != words:
                yield f"{name}: took {words}, takes {now}"
            else:
                yield from (f"{name}: {word} is gone" for word in words if word not in now)


def in_openapi(old, new):
    comparison = _Comparison(old, new)
    for path, operations in old["paths"].items():
        for method, was in operations.items():
            if now := new["paths"].get(path, {}).get(method):
                yield from comparison.operation(was, now, f"{method.upper()} {path}")
            else:
                yield f"{method.upper()} {path}: gone"


class _Comparison:
    def __init__(self, old, new):
        self.documents, self.seen = (old, new), set()

    def operation(self, was, now, place):
        before, after = ({each["name"]: each for each in one.get("parameters", [])} for one in (was, now))
        for name, parameter in after.items():
            if parameter.get("required") and not before.get(name, {}).get("required"):
                yield f"{place}: now needs {name}"
        for name, parameter in before.items():
            if name in after:
                yield from self.schema(parameter["schema"], after[name]["schema"], f"{place} {name}", True)
            else:
                yield f"{place} {name}: gone"
        bodies = [one.get("requestBody", {}) for one in (was, now)]
        if bodies[1].get("required") and not bodies[0].get("required"):
            yield f"{place}: now needs a body"
        yield from self.content(*bodies, f"{place} request", True)
        for status, response in was["responses"].items():
            if status in now["responses"]:
                yield from self.content(response, now["responses"][status], f"{place} {status}", False)
            elif status.startswith("2"):
                yield f"{place} {status}: gone"

    def content(self, was, now, place, is_input):
        for kind, each in was.get("content", {}).items():
            if kind in now.get("content", {}):
                yield from self.schema(each["schema"], now["content"][kind]["schema"], place, is_input)
            else:
                yield f"{place} {kind}: gone"

    def schema(self, was, now, place, is_input):
        """Input may only grow wider. Output may gain fields and choices."""
        pair = (was.get("$ref"), now.get("$ref"), is_input)
        if pair[0] and pair in self.seen:
            return
        self.seen.add(pair)
        was, now = map(_resolved, (was, now), self.documents)
        if was.get("type") != now.get("type"):
            yield f"{place}: was {was.get('type')}, is {now.get('type')}"
            return
        yield from _narrowed(was, now, place) if is_input else _loosened(was, now, place)
        if "enum" in now:
            yield from (f"{place}: {each} is gone" for each in was.get("enum", []) if each not in now["enum"])
        for name, inner in was.get("properties", {}).items():
            if name in now.get("properties", {}):
                yield from self.schema(inner, now["properties"][name], f"{place} {name}", is_input)
            else:
                yield f"{place} {name}: gone"
        for key in ("items", "additionalProperties"):
            if isinstance(was.get(key), dict) and isinstance(now.get(key), dict):
                yield from self.schema(was[key], now[key], f"{place} {key}", is_input)
        for key in ("oneOf", "anyOf", "allOf"):
            if len(was.get(key, [])) > len(now.get(key, [])):
                yield f"{place}: lost a form"
            for inner in zip(was.get(key, []), now.get(key, []), strict=False):
                yield from self.schema(*inner, place, is_input)


def _resolved(schema, document):
    return document["components"]["schemas"][schema["$ref"].split("/")[-1]] if "$ref" in schema else schema


def _narrowed(was, now, place):
    yield from (
        f"{place}: now needs {n}" for n in now.get("required", []) if n not in was.get("required", [])
    )
    if was.get("nullable") and not now.get("nullable"):
        yield f"{place}: no longer takes null"
    if "enum" in now and "enum" not in was:
        yield f"{place}: now takes only {now['enum']}"
    for keys, sign in ((UPPER, 1), (LOWER, -1)):
        for key in keys:
            if (
                key in now
                and now[key] not in OF_COLUMNS
                and sign * now[key] < sign * was.get(key, sign * inf)
            ):
                yield f"{place}: {key} is now {now[key]}"


def _loosened(was, now, place):
    yield from (f"{place}: may lack {n}" for n in was.get("required", []) if n not in now.get("required", []))
    if now.get("nullable") and not was.get("nullable"):
        yield f"{place}: may now be null"
