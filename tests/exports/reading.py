import json
from pathlib import Path


def content(export):
    return Path(export.file.path).read_bytes()


def records(export):
    return [json.loads(line) for line in content(export).splitlines()]


def annotators(record):
    return [annotation["annotator"] for annotation in record["annotations"]]
