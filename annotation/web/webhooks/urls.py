from django.urls import path

from annotation.web.webhooks import views

app_name = "feeds"
urlpatterns = [
    path("projects/<id:project_id>/webhooks/", views.webhook_list, name="webhooks"),
    path("webhooks/<id:pk>/", views.webhook_detail, name="webhook"),
    path("webhooks/<id:pk>/rotate/", views.rotate, name="rotate"),
    path("webhooks/<id:pk>/switch/", views.switch, name="switch"),
    path("webhooks/<id:pk>/test/", views.send_test, name="test"),
    path("webhooks/<id:pk>/delete/", views.delete, name="delete"),
    path("deliveries/<id:pk>/redeliver/", views.redeliver, name="redeliver"),
]
