"""From a file to masked conversations: `uploads` takes it in, and `job` reads, masks and publishes it."""

from datasets.importing.report import summarise
from datasets.importing.uploads import add_file, add_files, create_dataset, retry_imports

__all__ = ["add_file", "add_files", "create_dataset", "retry_imports", "summarise"]
