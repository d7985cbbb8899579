from django.urls import include, path

from annotation.web.llm.views import endpoints, probes, runs

endpoints_urls = [
    path("projects/<id:project_id>/endpoints/", endpoints.endpoint_list, name="list"),
    path("endpoints/<id:pk>/", endpoints.edit, name="edit"),
    path("endpoints/<id:pk>/test/", endpoints.test, name="test"),
    path("endpoints/<id:pk>/remove/", endpoints.remove, name="remove"),
]


probing_urls = [
    path("datasets/<id:pk>/probes/", probes.of_dataset, name="list"),
    path("conversations/<id:pk>/probe/", probes.of_conversation, name="conversation"),
    path("probes/<id:pk>/", probes.detail, name="detail"),
    path("probes/<id:pk>/resume/", probes.resume, name="resume"),
]


model_labels_urls = [
    path("batches/<id:pk>/model/", runs.overview, name="overview"),
    path("batches/<id:pk>/model/new/", runs.new, name="new"),
    path("model-runs/<id:pk>/resume/", runs.act, {"action": "resume"}, name="resume"),
    path("model-runs/<id:pk>/delete/", runs.act, {"action": "delete"}, name="delete"),
    path("model-runs/<id:pk>/suggestions/", runs.act, {"action": "suggest"}, name="suggest"),
]

urlpatterns = [
    path("", include((endpoints_urls, "endpoints"))),
    path("", include((probing_urls, "probing"))),
    path("", include((model_labels_urls, "model_labels"))),
]
