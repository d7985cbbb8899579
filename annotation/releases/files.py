from django.core.files import File
from django.utils.translation import gettext as _

from annotation.exports.storage import FileGone, open_whole
from annotation.models.releases import Release, ReleaseState
from common.refusal import Refusal


def open_release(release: Release) -> File:
    match release.state:
        case ReleaseState.WITHDRAWN:
            raise FileGone(_("This release was withdrawn. %(reason)s") % {"reason": release.withdrawn_reason})
        case ReleaseState.BUILDING:
            raise Refusal(_("This release is still being built. Try again when its job is done."))
        case ReleaseState.HELD:
            raise Refusal(_("The scan for personal data is holding this release until a lead has looked."))
        case ReleaseState.FAILED:
            raise Refusal(_("This release was not built, so it has no files."))
    return open_zip(release)


def open_zip(release: Release) -> File:
    if (file := open_whole(release.file.name or "", release.size)) is None:
        raise FileGone(_("This release's file is missing or damaged on the server."))
    return file
