from django.urls import include, path
from django.utils.translation import gettext_lazy as _

from annotation.studies.invitations import invitees, mail
from annotation.studies.pay import payments
from annotation.web.studies.views import (
    checks,
    flow,
    invitations,
    launch,
    pay,
    setup,
    submissions,
    survey,
    training,
    training_setup,
)

journey_urls = [
    path("study/<id:pk>/", flow.current, name="current"),
    path("study/<id:pk>/consent/", flow.ask_consent, name="consent"),
    path("study/<id:pk>/work/", flow.at_work, name="work"),
    path("study/<id:pk>/end/", flow.ending, name="end"),
    path("study/<id:pk>/withdraw/", flow.withdraw, name="withdraw"),
    path("study/<id:pk>/time/", flow.report_time, name="time"),
]


launch_urls = [
    path("batches/<id:pk>/study/", launch.overview, name="overview"),
    path("batches/<id:pk>/study/funnel/", launch.funnel, name="funnel"),
    path("batches/<id:pk>/study/checklist/", launch.before_opening, name="checklist"),
    path("batches/<id:pk>/study/pilot/", launch.pilot, name="pilot"),
    path("batches/<id:pk>/study/grow/", launch.grow, name="grow"),
    path("batches/<id:pk>/study/walk/", launch.walk, name="walk"),
    path("batches/<id:pk>/study/set-up/", setup.set_up, name="setup"),
    path("batches/<id:pk>/study/copy/", setup.copy, name="copy"),
    path("batches/<id:pk>/study/remove/", setup.remove, name="remove"),
    path("batches/<id:pk>/study/consents/", setup.consents, name="consents"),
    path("batches/<id:pk>/study/consents.csv", setup.download_consents, name="download_consents"),
]


LEAD = "batches/<id:pk>/study/training/"
EXERCISE = "study/<id:pk>/exercises/<slug:stamp>/"

training_urls = [
    path("study/<id:pk>/instructions/", training.instructions, name="instructions"),
    path("study/<id:pk>/practice/", training.practice, name="practice"),
    path("study/<id:pk>/qualification/", training.qualification, name="qualification"),
    path(EXERCISE, training.exercise, name="exercise"),
    path(f"{EXERCISE}draft/", training.autosave, name="autosave"),
    path(f"{EXERCISE}submit/", training.submit, name="submit"),
    path(LEAD, training_setup.manage, name="manage"),
    path(f"{LEAD}read/", training_setup.read, name="read"),
    path(f"{LEAD}preview/", training_setup.preview, name="preview"),
    path(f"{LEAD}download/", training_setup.download, name="download"),
    path(f"{LEAD}from-file/", training_setup.use_file, name="use_file"),
    path(f"{LEAD}from-gold/", training_setup.use_gold, name="use_gold"),
    path(f"{LEAD}shipped/", training_setup.use_shipped, name="use_shipped"),
    path(f"{LEAD}workers/<id:worker>/", training_setup.qualify, name="qualify"),
]


checks_urls = [
    path("study/<id:pk>/survey/", survey.survey, name="survey"),
    path("study/<id:pk>/ask/", survey.ask, name="ask"),
    path("batches/<id:pk>/study/questions/", checks.inbox, name="inbox"),
    path("participations/<id:pk>/messages/", checks.thread, name="thread"),
    path("batches/<id:pk>/study/survey/", checks.responses, name="responses"),
    path("batches/<id:pk>/study/survey/responses.csv", checks.responses_csv, name="responses_csv"),
    path("batches/<id:pk>/study/survey/edit/", checks.edit_survey, name="edit_survey"),
    path("batches/<id:pk>/study/checks/", checks.record, name="record"),
]


platforms_urls = [
    path("batches/<id:pk>/study/submissions/", submissions.review, name="review"),
    path("batches/<id:pk>/study/submissions/sync/", submissions.sync, name="sync"),
    path("batches/<id:pk>/study/submissions/approve/", submissions.approve, name="approve"),
    path("batches/<id:pk>/study/prolific-token/", submissions.token, name="token"),
    path("batches/<id:pk>/study/submissions/check/", submissions.confirm, name="confirm"),
    path("batches/<id:pk>/study/submissions/backlog/", submissions.backlog, name="backlog"),
    path("participations/<id:pk>/counting/", submissions.counting, name="counting"),
    path("participations/<id:pk>/return-or-reject/", submissions.decline, name="decline"),
]


pay_urls = [
    path("batches/<id:pk>/study/pay/", pay.ledger_page, name="ledger"),
    path("batches/<id:pk>/study/pay/csv/", pay.ledger_file, name="ledger_file"),
    path("batches/<id:pk>/study/pay/preview/", pay.preview, name="preview"),
    path("participations/<id:pk>/pay/", pay.line_page, name="line"),
    path("payments/<id:pk>/", pay.payment_page, name="payment"),
    path("payments/<id:pk>/csv/", pay.payment_file, name="payment_file"),
    path("payments/<id:pk>/confirm/", pay.change_payment, {"verb": payments.confirm_payment}, "confirm"),
    path("payments/<id:pk>/record/", pay.change_payment, {"verb": payments.record_as_paid}, "record"),
    path("payments/<id:pk>/found/", pay.found_bonuses, name="found"),
    path("payments/<id:pk>/cancel/", pay.change_payment, {"verb": payments.cancel_payment}, "cancel"),
    path("payments/<id:pk>/check/", pay.change_payment, {"verb": payments.reconcile_payment}, "check"),
    path(
        "payments/<id:pk>/release/",
        pay.change_payment,
        {"verb": payments.reconcile_payment, "release": True},
        "release",
    ),
]


REVOKE = {"verb": invitees.revoke_invitee, "words": _("The link of %(person)s no longer works.")}
RENEW = {"verb": invitees.renew_link, "words": _("%(person)s has a new link. Send it to them.")}
REMOVE = {"verb": invitees.remove_invitee, "words": _("%(person)s is off the list.")}

invited_urls = [
    path("batches/<id:pk>/study/invitees/", invitations.invitee_list, name="list"),
    path("batches/<id:pk>/study/invitees/links.csv", invitations.download, name="download"),
    path(
        "batches/<id:pk>/study/invitees/mail/",
        invitations.mail_many,
        {"choose": mail.uninvited},
        name="mail",
    ),
    path(
        "batches/<id:pk>/study/invitees/remind/",
        invitations.mail_many,
        {"choose": mail.remindable},
        name="remind",
    ),
    path(
        "batches/<id:pk>/study/invitees/retry/",
        invitations.mail_many,
        {"choose": mail.refused},
        name="retry",
    ),
    path("invitees/<id:pk>/mail/", invitations.mail_one, name="mail_one"),
    path("invitees/<id:pk>/revoke/", invitations.change, REVOKE, name="revoke"),
    path("invitees/<id:pk>/renew/", invitations.change, RENEW, name="renew"),
    path("invitees/<id:pk>/remove/", invitations.change, REMOVE, name="remove"),
    path("personal/<slug:secret>/", invitations.personal, name="personal"),
]

urlpatterns = [
    path("", include((journey_urls, "journey"))),
    path("", include((launch_urls, "launch"))),
    path("", include((training_urls, "training"))),
    path("", include((checks_urls, "checks"))),
    path("", include((platforms_urls, "platforms"))),
    path("", include((pay_urls, "pay"))),
    path("", include((invited_urls, "invited"))),
]
