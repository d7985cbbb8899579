"""Rows into Parquet, a group at a time. A column has one type, whatever the answers are."""

from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any, Self

from datasets.formats.files.folders import Outlet
from datasets.formats.writers.rows import Row, as_number, as_text

# A group ends at either, which bounds memory.
GROUP_ROWS = 8_000
GROUP_CHARACTERS = 2_000_000

TURN_FIELDS = ("role", "text", "speaker", "alternatives", "masks", "meta")
# Any other column is text, except `turns`: a list of TURN_FIELDS.
NUMBERS = {
    "turn": "int64",
    "scheme_version": "int64",
    "raters": "int64",
    "confidence": "float64",
    "number": "float64",
}
_VALUE_TYPES = {str: "text", bool: "boolean", int: "number", float: "number", type(None): None}


def stored_columns(columns: Sequence[str]) -> list[str]:
    """A value is stored as text, with its type and, if it is one, as a number too."""
    return [
        stored
        for name in columns
        for stored in ((name, "value_type", "number") if name == "value" else (name,))
    ]


class ArrowTable:
    """Use it in a `with`. After an error the file gets no footer, so it cannot pass for a whole one."""

    def __init__(
        self, file: IO[bytes], columns: Sequence[str], about: Mapping[str, str] | None = None
    ) -> None:
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

        types = NUMBERS | {"turns": pa.list_(pa.struct([(name, pa.string()) for name in TURN_FIELDS]))}
        self._columns = columns
        self._text = columns.index("text") if "text" in columns else None
        self._schema = pa.schema(
            [(name, types.get(name, "string")) for name in stored_columns(columns)], about
        )
        # Arrow's own allocator keeps tens of megabytes that it no longer needs.
        self._pool = pa.system_memory_pool()
        self._outlet = Outlet(file)
        self._writer = ParquetWriter(
            self._outlet, self._schema, compression="zstd", write_statistics=False, memory_pool=self._pool
        )
        self._rows: list[Row] = []
        self._characters = 0
        self.count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._outlet.is_cut = error is not None
        with self._writer:
            if error is None:
                self._flush()

    def add(self, rows: Iterable[Row], characters: int = 0) -> None:
        """`characters` is the size of what the rows hold outside a `text` column."""
        self._characters += characters
        for row in rows:
            self._rows.append(row)
            self.count += 1
            if self._text is not None:
                self._characters += len(row[self._text] or "")
            if self._characters > GROUP_CHARACTERS or len(self._rows) >= GROUP_ROWS:
                self._flush()

    def _flush(self) -> None:
        import pyarrow as pa

        if not self._rows:
            return
        columns: dict[str, Sequence[Any]] = dict(
            zip(self._columns, zip(*self._rows, strict=True), strict=True)
        )
        if values := columns.get("value"):
            columns["value"] = [as_text(value) for value in values]
            columns["value_type"] = [_VALUE_TYPES.get(type(value), "json") for value in values]
            columns["number"] = [as_number(value) for value in values]
        arrays = [pa.array(columns[field.name], field.type, memory_pool=self._pool) for field in self._schema]
        self._writer.write_table(pa.Table.from_arrays(arrays, schema=self._schema))
        self._rows, self._characters = [], 0
