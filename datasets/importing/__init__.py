"""From a file to masked conversations: `uploads` takes it in, and `job` reads, masks and publishes it."""

from datasets.importing.report import summarise
from datasets.importing.uploads import add_file, create_dataset

__all__ = ["add_file", "create_dataset", "summarise"]
