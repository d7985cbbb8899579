from django.urls import path

from annotation.crowd.journey import views

app_name = "journey"
urlpatterns = [
    path("study/<id:pk>/", views.current, name="current"),
    path("study/<id:pk>/consent/", views.ask_consent, name="consent"),
    path("study/<id:pk>/work/", views.at_work, name="work"),
    path("study/<id:pk>/end/", views.ending, name="end"),
    path("study/<id:pk>/withdraw/", views.withdraw, name="withdraw"),
    path("study/<id:pk>/time/", views.report_time, name="time"),
]
