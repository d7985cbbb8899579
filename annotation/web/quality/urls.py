from django.urls import include, path

from annotation.quality.gold import services as gold_services
from annotation.quality.workers import status as workers_status
from annotation.web.quality.views import adjudication, agreement, consensus, gold, gold_editor, workers

agreement_urls = [
    path("batches/<id:pk>/agreement/", agreement.overview, name="overview"),
    path("batches/<id:pk>/agreement/refresh/", agreement.refresh, name="refresh"),
    path("batches/<id:pk>/agreement/csv/", agreement.download, {"kind": "csv"}, name="csv"),
    path("batches/<id:pk>/agreement/json/", agreement.download, {"kind": "json"}, name="json"),
    path("batches/<id:pk>/agreement/questions/<slug:key>/", agreement.question_page, name="question"),
    path("batches/<id:pk>/agreement/questions/<slug:key>/turns/", agreement.turns, name="turns"),
]


consensus_urls = [
    path("batches/<id:pk>/consensus/", consensus.overview, name="overview"),
    path("batches/<id:pk>/consensus/method/", consensus.method, name="method"),
    path("batches/<id:pk>/consensus/refresh/", consensus.refresh, name="refresh"),
]


adjudication_urls = [
    path("batches/<id:pk>/adjudication/", adjudication.queue, name="queue"),
    path("batches/<id:pk>/adjudication/claim/", adjudication.claim, name="claim"),
    path("batches/<id:pk>/adjudication/case/", adjudication.show, name="case"),
    path("batches/<id:pk>/adjudication/settle/", adjudication.settle, name="settle"),
    path("batches/<id:pk>/adjudication/release/", adjudication.release, name="release"),
    path("batches/<id:pk>/adjudication/return/", adjudication.return_work, name="return"),
    path("batches/<id:pk>/adjudication/gold/", adjudication.gold, name="gold"),
    path("batches/<id:pk>/adjudication/example/", adjudication.example, name="example"),
]


gold_urls = [
    path("batches/<id:pk>/gold/", gold.gold_list, name="list"),
    path("batches/<id:pk>/gold/rate/", gold.set_rate, name="rate"),
    path("batches/<id:pk>/gold/from-labels/", gold.from_labels, name="from_labels"),
    path("batches/<id:pk>/gold/conversations/", gold_editor.choose, name="choose"),
    path("batches/<id:batch_id>/gold/conversations/<id:pk>/", gold_editor.add, name="add"),
    path("golds/<id:pk>/", gold_editor.edit, name="edit"),
    path("golds/<id:pk>/retire/", gold.change_state, {"verb": gold_services.retire_gold}, name="retire"),
    path("golds/<id:pk>/restore/", gold.change_state, {"verb": gold_services.restore_gold}, name="restore"),
]


workers_urls = [
    path("batches/<id:pk>/worker-quality/", workers.worker_list, name="list"),
    path("batches/<id:pk>/pause-rules/", workers.rules, name="rules"),
    path("workers/<id:pk>/", workers.detail, name="detail"),
    path("workers/<id:pk>/pause/", workers.change_standing, {"verb": workers_status.pause_worker}, "pause"),
    path(
        "workers/<id:pk>/resume/", workers.change_standing, {"verb": workers_status.resume_worker}, "resume"
    ),
    path(
        "workers/<id:pk>/exclude/",
        workers.change_standing,
        {"verb": workers_status.exclude_worker},
        "exclude",
    ),
    path(
        "workers/<id:pk>/readmit/",
        workers.change_standing,
        {"verb": workers_status.readmit_worker},
        "readmit",
    ),
]

urlpatterns = [
    path("", include((agreement_urls, "agreement"))),
    path("", include((consensus_urls, "consensus"))),
    path("", include((adjudication_urls, "adjudication"))),
    path("", include((gold_urls, "gold"))),
    path("", include((workers_urls, "workers"))),
]
