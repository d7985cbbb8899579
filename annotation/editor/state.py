"""A working copy as the editor's script gets it, on loading and after each autosave."""

import hashlib
from typing import Any

from annotation.editor.copies import read_copy
from annotation.editor.models import WorkingCopy
from annotation.schemes.catalogue import parse_source
from annotation.schemes.engine.yaml_format import MOST_FAULTS, with_lines, write_yaml


def copy_state(copy: WorkingCopy) -> dict[str, Any]:
    reading = read_copy(copy)
    text = write_yaml(copy.data) if copy.yaml is None else copy.yaml
    faults = with_lines(reading.faults[:MOST_FAULTS], text)
    options = parse_source(copy.last_good).options if copy.last_good else {}
    return {
        "revision": copy.revision,
        "data": copy.data,
        "yaml": text,
        "onlyYaml": copy.yaml is not None and reading.is_misshapen,
        "problems": [{"path": f.path, "line": f.line, "message": f.message} for f in faults],
        # It changes when the preview would.
        "preview": copy.last_good and hashlib.sha256(copy.last_good.encode()).hexdigest()[:16],
        "options": [(key, option.title) for key, option in options.items()],
    }
