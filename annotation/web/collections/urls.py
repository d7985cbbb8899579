from django.urls import include, path

from annotation.models.chats import ChatCondition, ChatPersona, ChatScenario
from annotation.web.collections.views import (
    chat,
    chat_setup,
    collections,
    donation,
    donation_answers,
    donation_preview,
    donation_setup,
    pair,
    pair_setup,
)

chat_urls = [
    path("study/<id:pk>/chat/state/", chat.state, name="state"),
    path("batches/<id:pk>/study/chat/", chat_setup.settings, name="settings"),
    path("batches/<id:pk>/study/chat/cards/", chat_setup.import_cards, name="cards"),
    path("batches/<id:pk>/study/chat/trial/", chat.trial, name="trial"),
    path("batches/<id:pk>/study/chat/trial/turns/", chat.trial_turns, name="trial_turns"),
    path("chat-conditions/<id:pk>/try/", chat.start_trial, name="try"),
    path("study/<id:pk>/chat/", chat.talk, name="talk"),
    path("study/<id:pk>/chat/send/", chat.send, name="send"),
]
for kind, model in {"condition": ChatCondition, "persona": ChatPersona, "scenario": ChatScenario}.items():
    chat_urls += [
        path(
            f"batches/<id:pk>/study/chat/{kind}s/new/",
            chat_setup.add_part,
            {"model": model},
            name=f"add_{kind}",
        ),
        path(f"chat-{kind}s/<id:pk>/", chat_setup.edit_part, {"model": model}, name=kind),
    ]


collect_urls = [
    path("projects/<id:project_id>/collect/", collections.new, name="new"),
    path("collections/<id:pk>/intake/", collections.intake, name="intake"),
    path("collections/<id:pk>/retry/", collections.retry, name="retry"),
]


_CHAT = "study/<id:pk>/donated/<uuid:key>/"
donation_urls = [
    path("batches/<id:pk>/study/donation/", donation_setup.edit_settings, name="settings"),
    path("study/<id:pk>/donation/", donation.home, name="home"),
    path("study/<id:pk>/donation/bring/", donation.bring, name="bring"),
    path("study/<id:pk>/donation/check/", donation_preview.check, name="check"),
    path("study/<id:pk>/donation/about/", donation_answers.questions, name="about"),
    path("study/<id:pk>/donation/about/draft/", donation_answers.autosave, name="about_draft"),
    path("study/<id:pk>/donation/about/submit/", donation_answers.submit, name="about_submit"),
    path(_CHAT, donation.masks, name="masks"),
    path(f"{_CHAT}report/", donation_answers.questions, name="report"),
    path(f"{_CHAT}report/draft/", donation_answers.autosave, name="report_draft"),
    path(f"{_CHAT}report/submit/", donation_answers.submit, name="report_submit"),
]


pairs_urls = [
    path("batches/<id:pk>/study/pairs/", pair_setup.settings, name="settings"),
    path("study/<id:pk>/pair/", pair.room, name="room"),
    path("study/<id:pk>/pair/poll/", pair.poll, name="poll"),
    path("study/<id:pk>/pair/send/", pair.send, name="send"),
]

urlpatterns = [
    path("", include((chat_urls, "chat"))),
    path("", include((collect_urls, "collect"))),
    path("", include((donation_urls, "donation"))),
    path("", include((pairs_urls, "pairs"))),
]
