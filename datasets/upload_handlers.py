"""Takes files from a request: never by way of the system's temporary folder."""

import tempfile
from typing import Any

from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.core.files.uploadhandler import FileUploadHandler, TemporaryFileUploadHandler
from django.http import HttpRequest

from datasets.stores import arrivals_folder
from datasets.stores.leftovers import clear_arrivals


class _ArrivingFile(TemporaryUploadedFile):
    def __init__(self, name: str) -> None:
        file = tempfile.NamedTemporaryFile(dir=arrivals_folder())  # noqa: SIM115 - the request closes it
        UploadedFile.__init__(self, file, name, size=0)


class _IntoDataFolder(TemporaryFileUploadHandler):
    def new_file(self, *args: Any, **options: Any) -> None:
        FileUploadHandler.new_file(self, *args, **options)
        self.file = _ArrivingFile(self.file_name or "file")

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        try:
            super().receive_data_chunk(raw_data, start)
        except OSError:
            # Django would leave this part on the full disk until the next collection of garbage.
            self.file.close()
            raise


def receive_files(request: HttpRequest) -> None:
    """Call it before anything reads the request's body."""
    if request.method == "POST":
        # A machine that only serves pages runs no periodic tasks.
        clear_arrivals()
    request.upload_handlers = [_IntoDataFolder(request)]
