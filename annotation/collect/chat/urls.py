from django.urls import path

from annotation.collect.chat import chat_views, views
from annotation.collect.chat.models import ChatCondition, ChatPersona, ChatScenario

app_name = "chat"
urlpatterns = [
    path("study/<id:pk>/chat/state/", chat_views.state, name="state"),
    path("batches/<id:pk>/study/chat/", views.settings, name="settings"),
    path("batches/<id:pk>/study/chat/cards/", views.import_cards, name="cards"),
    path("batches/<id:pk>/study/chat/trial/", chat_views.trial, name="trial"),
    path("batches/<id:pk>/study/chat/trial/turns/", chat_views.trial_turns, name="trial_turns"),
    path("chat-conditions/<id:pk>/try/", chat_views.start_trial, name="try"),
    path("study/<id:pk>/chat/", chat_views.talk, name="talk"),
    path("study/<id:pk>/chat/send/", chat_views.send, name="send"),
]
for kind, model in {"condition": ChatCondition, "persona": ChatPersona, "scenario": ChatScenario}.items():
    urlpatterns += [
        path(
            f"batches/<id:pk>/study/chat/{kind}s/new/", views.add_part, {"model": model}, name=f"add_{kind}"
        ),
        path(f"chat-{kind}s/<id:pk>/", views.edit_part, {"model": model}, name=kind),
    ]
