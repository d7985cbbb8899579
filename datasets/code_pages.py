"""A small upload has no preview, so its page names a code page that was guessed."""

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest
from django.utils.translation import gettext as _

from datasets.formats.files.source import decode


def name_code_page(request: HttpRequest) -> None:
    """Call it once the request's file has been accepted."""
    if isinstance(file := request.FILES.get("file"), UploadedFile):
        file.seek(0)
        _text, found = decode(file.read())
        if found.line:
            words = _(
                "The file was read as %(title)s, so line %(line)d has “%(sample)s”. "
                "If those letters are wrong, save the file as UTF-8 and use it in place of this one."
            )
            messages.warning(
                request, words % {"title": found.title, "line": found.line, "sample": found.sample}
            )
