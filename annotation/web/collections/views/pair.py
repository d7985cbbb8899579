"""A worker's page. It is not `at_step`, so that a new consent text lets a chat under way finish."""

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from annotation.http.access.studies import own_participations
from annotation.models.pairs import Abuse, Seat
from annotation.models.studies import Participation, Step
from annotation.studies.collections.pairs import departures
from annotation.studies.collections.pairs import poll as pairs_poll
from annotation.studies.collections.pairs.messages import send_message
from annotation.studies.collections.pairs.ratings import RatingForm
from annotation.studies.collections.pairs.seats import note_presence, seat_of
from annotation.web.studies.views.context import own_participation, to_current_step
from common.refusal import Refusal


@require_http_methods(["GET", "HEAD", "POST"])
@own_participation
def room(request: HttpRequest, participation: Participation) -> HttpResponse:
    seat = seat_of(participation)
    # A chat that has begun goes on, for the partner's sake.
    if seat is None or participation.step != Step.WORK or (participation.is_stopped and not seat.pair_id):
        return to_current_step(request, participation)
    if seat.left_at:
        departures.settle(participation)
        return to_current_step(request, participation)
    action, problem = request.POST.get("action"), ""
    form = RatingForm(request.POST if action == "rate" else None, label_suffix="")
    if request.method == "POST":
        try:
            _act(request, participation, form)
            return redirect("pairs:room", participation.pk)
        except Refusal as refusal:
            problem = str(refusal)
    context = {
        "participation": participation,
        "seat": seat,
        "phase": pairs_poll.phase_of(seat),
        "form": form,
        "reasons": Abuse.choices,
        "problem": problem,
    }
    return render(request, "pairs/room.html", context, status=422 if problem else 200)


def _act(request: HttpRequest, participation: Participation, form: RatingForm) -> None:
    match request.POST.get("action"):
        case "leave" | "stop-waiting" as action:
            departures.leave(participation, only_if_waiting=action == "stop-waiting")
        case "finish":
            departures.finish_chat(participation)
        case "report":
            departures.report_partner(participation, request.POST.get("reason", ""))
        case "rate" if form.is_valid():
            departures.rate_partner(participation, form.cleaned_data)
        case "rate":
            raise Refusal(_("Answer all four questions."))


@require_POST
@own_participation
def poll(request: HttpRequest, participation: Participation) -> HttpResponse:
    seat = _seat_or_404(participation)
    if "away" in request.POST:
        note_presence(seat, is_away=True)
        return HttpResponse(status=204)
    return _state(request, participation, seat)


@require_POST
@own_participation
def send(request: HttpRequest, participation: Participation) -> HttpResponse:
    _seat_or_404(participation)
    try:
        send_message(participation, request.POST.get("text", ""), key=request.POST.get("key", ""))
    except Refusal as refusal:
        return JsonResponse({"problem": str(refusal)}, status=422)
    return _state(request, participation, _seat_or_404(participation))


def _seat_or_404(participation: Participation) -> Seat:
    if seat := seat_of(participation):
        return seat
    raise Http404


def _state(request: HttpRequest, participation: Participation, seat: Seat) -> JsonResponse:
    given = request.POST.get("known", "")
    known = int(given) if given.isdecimal() and len(given) < 5 else 0
    seat, partner = pairs_poll.check_in(participation, seat, same_browser=own_participations(request))
    return JsonResponse(pairs_poll.state_of(seat, partner, known=known))
