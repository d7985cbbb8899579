from django.urls import path

from annotation.web.webhooks import views as webhooks_views

app_name = "feeds"
urlpatterns = [
    path("projects/<id:project_id>/webhooks/", webhooks_views.webhook_list, name="webhooks"),
    path("webhooks/<id:pk>/", webhooks_views.webhook_detail, name="webhook"),
    path("webhooks/<id:pk>/rotate/", webhooks_views.rotate, name="rotate"),
    path("webhooks/<id:pk>/switch/", webhooks_views.switch, name="switch"),
    path("webhooks/<id:pk>/test/", webhooks_views.send_test, name="test"),
    path("webhooks/<id:pk>/delete/", webhooks_views.delete, name="delete"),
    path("deliveries/<id:pk>/redeliver/", webhooks_views.redeliver, name="redeliver"),
]
