"""Log lines that hold no chat text and no link that signs someone in."""

import logging
import re
import traceback
from typing import Any

from django.db import InterfaceError, OperationalError

SECRET_IN_PATH = re.compile(r"(?<=/)[\w-]{22,}(?=/)")
# These describe the machine. Any other exception may quote a row or a turn.
SAFE_TO_QUOTE = (OSError, OperationalError, InterfaceError, ImportError, AttributeError, NameError)


class PrivateFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return SECRET_IN_PATH.sub("…", super().formatMessage(record))

    def formatException(self, ei: Any) -> str:
        lines: list[str] = []
        error: BaseException | None = ei[1]
        seen = set()
        while error is not None and id(error) not in seen:
            seen.add(id(error))
            detail = (
                str(error).partition("\n")[0] if isinstance(error, SAFE_TO_QUOTE) else "(message withheld)"
            )
            lines += [*traceback.format_tb(error.__traceback__), f"{type(error).__qualname__}: {detail}\n"]
            if error := error.__cause__ or error.__context__:
                lines.append("caused by:\n")
        return "".join(lines).rstrip()
