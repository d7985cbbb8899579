"""Getting the name model ready in a job."""

from django.utils.translation import gettext as _

from common.refusal import Refusal
from datasets.masking import model
from datasets.masking.names import name_reader
from datasets.models import MaskingMode
from jobs.runner import Run


class LacksModel(Refusal):
    pass


def prepare_model(run: Run, mode: str) -> None:
    """Downloads and loads it, if the mode needs it."""
    if mode == MaskingMode.FULL:
        try:
            stage = _("Downloading the name model")
            model.ensure_model(on_progress=lambda done, size: run.report(done / (size or 1), stage))
            name_reader()
        except model.ModelUnavailable as error:
            raise LacksModel(str(error)) from None
