"""A Parquet file's rows, a bounded number of bytes at a time.

Rows can share one stored text, and Arrow copies it for each of them. So a row group is measured before it is
read, with its texts left in their dictionaries.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from datasets.formats import limits
from datasets.formats.files.source import Source
from datasets.formats.parquet_pages import pages
from datasets.formats.records import UnreadableFile

_BATCH_ROWS = 200
_MEASURED_ROWS = 2000
_BATCH_BYTES = 8 << 20
# What a number or an offset takes in Arrow, and what an item of a list may take in Python.
_VALUE_BYTES = 8
_ITEM_BYTES = 200
_ADVICE = "If you trust it, save it as JSON Lines or CSV."


class _Size(NamedTuple):
    total: int
    longest_row: int


def column_names(source: Source) -> list[str]:
    with _opened(source) as file:
        return list(file.schema_arrow.names)


def parquet_rows(source: Source, *, report: bool = True) -> Iterator[tuple[Any, ...]]:
    """The values of each row, in the order of `column_names`."""
    number = unpacked = 0
    with _opened(source) as file:
        metadata = file.metadata
        texts = [at for at in range(metadata.num_columns) if _is_text(file.schema.column(at))]
        with _opened(source, metadata=metadata, read_dictionary=texts) as packed:
            for group in range(metadata.num_row_groups):
                size, read = _measure(packed, group, unpacked, source), 0
                rows = _rows_within(size.longest_row, _BATCH_ROWS)
                for batch in file.iter_batches(rows, row_groups=[group], use_threads=False):
                    read += batch.nbytes
                    limits.check_unpacked(unpacked + read, source.size, _ADVICE)
                    _check_batch(batch, group)
                    yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
                    number += batch.num_rows
                    if report and source.on_progress:
                        source.on_progress(source.size * number // (metadata.num_rows or 1), source.size)
                unpacked += max(read, size.total)


@contextmanager
def _opened(source: Source, **options: Any) -> Iterator[Any]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(source.path, buffer_size=1 << 20, pre_buffer=False, **options) as file:
            yield file
    except MemoryError:
        raise UnreadableFile(
            "A part of the Parquet file is too large for the memory. Save it with smaller row groups."
        ) from None
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError):
        raise UnreadableFile("The Parquet file is damaged or cut short. Save or download it again.") from None


def _is_text(column: Any) -> bool:
    return bool(column.physical_type == "BYTE_ARRAY")


def _rows_within(row_bytes: int, most: int) -> int:
    return max(1, min(most, _BATCH_BYTES // (row_bytes or 1)))


def _measure(file: Any, group: int, before: int, source: Source) -> _Size:
    """Refuses the file as soon as this row group takes it past a limit."""
    about = file.metadata.row_group(group)
    total = longest = repeated = 0
    values = _measure_pages(about, group, source)
    for at in range(about.num_columns):
        column, chunk = file.schema.column(at), about.column(at)
        size = chunk.total_uncompressed_size + chunk.num_values * max(_VALUE_BYTES, column.length)
        row = max(size // (about.num_rows or 1), values[at])
        limits.check_unpacked(before + total + size, source.size, _ADVICE)
        _check_row(longest + row, group)
        if "DELTA_BYTE_ARRAY" in chunk.encodings:
            # Any value may repeat the one before it, and Arrow cannot read these as a dictionary.
            repeated += (value := chunk.total_uncompressed_size)
            # A row's list is unpacked whole, so one that packs as no chat does is counted at its worst.
            if column.max_repetition_level and value > limits.MAX_RATIO * chunk.total_compressed_size:
                size = value * chunk.num_values
        elif column.max_repetition_level or (_is_text(column) and chunk.has_dictionary_page):
            measured = _measure_column(file, group, at, _rows_within(row, _MEASURED_ROWS))
            size, row = max(size, measured.total), max(row, measured.longest_row)
        total, longest = total + size, longest + row
    limits.check_unpacked(before + total, source.size, _ADVICE)
    _check_row(longest, group)
    return _Size(total, longest + repeated)


def _measure_pages(about: Any, group: int, source: Source) -> list[int]:
    """For each column, the size of a value in the page where they are longest."""
    most = max(limits.PAGES_FLOOR_BYTES, limits.MAX_PAGES_RATIO * source.size)
    held, values = 0, []
    with source.path.open("rb") as file:
        for at in range(about.num_columns):
            largest = value = 0
            for page in pages(file, about.column(at)):
                if page.is_dictionary:
                    held += page.size
                else:
                    largest, value = max(largest, page.size), max(value, page.size // (page.value_count or 1))
            held += largest
            values.append(value)
    if held > most:
        limits.check_unpacked(held, source.size, _ADVICE)
        raise UnreadableFile(
            f"row group {group + 1}: Its pages unpack to more than the limit of {limits.in_words(most)} "
            "at once. Shorten its longest cells, or save it with smaller row groups."
        )
    return values


def _check_batch(batch: Any, group: int) -> None:
    """One long cell among short ones shows only once Arrow has read it."""
    from pyarrow import types

    if batch.nbytes > limits.MAX_PARQUET_ROW_BYTES:
        for at in range(batch.num_rows):
            cells = batch.slice(at, 1).columns
            plain = (cell.dictionary_decode() if types.is_dictionary(cell.type) else cell for cell in cells)
            if sum(cell.nbytes for cell in plain) > limits.MAX_PARQUET_ROW_BYTES:
                raise _long_row(group, limits.MAX_PARQUET_ROW_BYTES)


def _check_row(size: int, group: int) -> None:
    if size > limits.MAX_RECORD_LENGTH:
        raise _long_row(group, limits.MAX_RECORD_LENGTH)


def _long_row(group: int, limit: int) -> UnreadableFile:
    return UnreadableFile(
        f"row group {group + 1}: One row unpacks to more than the limit of {limits.in_words(limit)}."
    )


def _measure_column(file: Any, group: int, at: int, rows: int) -> _Size:
    import numpy
    import pyarrow
    from pyarrow import compute

    total = longest = 0
    entries = None
    for batch in file.reader.iter_batches(rows, [group], column_indices=[at], use_threads=False):
        values, owners = batch.column(0), numpy.arange(batch.num_rows)
        sizes = numpy.zeros(batch.num_rows)
        while values.type.num_fields:
            if pyarrow.types.is_struct(values.type):
                values = values.field(0)
            else:
                lengths = compute.list_value_length(values).fill_null(0).to_numpy()
                sizes += numpy.bincount(owners, lengths, batch.num_rows) * _ITEM_BYTES
                if sizes.max() > limits.MAX_RECORD_LENGTH:
                    return _Size(total, int(sizes.max()))
                values, owners = values.flatten(), owners.repeat(lengths)
        has_grown = False
        if pyarrow.types.is_dictionary(values.type) and _is_text(file.schema.column(at)):
            lengths = compute.binary_length(values.dictionary).take(values.indices).fill_null(0).to_numpy()
            if lengths.max(initial=0) > limits.MAX_PARQUET_ROW_BYTES:
                raise _long_row(group, limits.MAX_PARQUET_ROW_BYTES)
            sizes += numpy.bincount(owners, lengths, batch.num_rows)
            total += int(lengths.sum())
            has_grown, entries = entries not in (None, len(values.dictionary)), len(values.dictionary)
        longest = max(longest, int(sizes.max(initial=0)))
        # The writer gave up its dictionary here. The rest shares nothing, and Arrow would keep all of it.
        if has_grown:
            break
    return _Size(total, longest)
