"""The labelling page for a project's staff. It checks answers as usual and stores nothing."""

import json

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_http_methods

from accounts.access import STAFF, signed_in, visible
from annotation.batches.models import Batch
from annotation.workbench.controls import controls_for
from annotation.workbench.drafts import Draft, stored_draft
from annotation.workbench.models import Assignment
from annotation.workbench.page import render_problems, render_refusal, sheet_context
from annotation.workbench.sheet import Sheet


def _sheet(batch: Batch, position: int) -> Sheet:
    items = batch.items.select_related("conversation").order_by("position")
    return Sheet(batch, items.filter(position__gte=position).first() or items[0])


@require_http_methods(["GET", "HEAD", "POST"])
@ensure_csrf_cookie
def preview(request: HttpRequest, pk: int) -> HttpResponse:
    batch = get_object_or_404(
        visible(Batch.objects.select_related("scheme"), signed_in(request), STAFF), pk=pk
    )
    wanted = request.GET.get("item", "")
    sheet = _sheet(batch, int(wanted) if wanted.isdecimal() and len(wanted) < 9 else 0)
    if request.method == "POST":
        try:
            problems = sheet.check(Draft.parse(request.POST.get("draft", "")).answers).problems
        except ValueError:
            return render_refusal(request, _("The answers could not be read. Reload the page."), status=422)
        if problems:
            return render_problems(request, sheet.scheme, problems)
        sheet = _sheet(batch, sheet.item.position + 1)
    context = sheet_context(sheet) | {
        "is_preview": True,
        "position": sheet.item.position,
        "work": json.dumps(stored_draft(Assignment())),
        "controls": controls_for(batch),
    }
    return render(request, "work/_item.html" if request.method == "POST" else "work/label.html", context)
