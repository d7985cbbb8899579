from django.urls import path

from annotation.quality.gold import editing_views, golds, views

app_name = "gold"
urlpatterns = [
    path("batches/<id:pk>/gold/", views.gold_list, name="list"),
    path("batches/<id:pk>/gold/rate/", views.set_rate, name="rate"),
    path("batches/<id:pk>/gold/from-labels/", views.from_labels, name="from_labels"),
    path("batches/<id:pk>/gold/conversations/", editing_views.choose, name="choose"),
    path("batches/<id:batch_id>/gold/conversations/<id:pk>/", editing_views.add, name="add"),
    path("golds/<id:pk>/", editing_views.edit, name="edit"),
    path("golds/<id:pk>/retire/", views.change_state, {"verb": golds.retire_gold}, name="retire"),
    path("golds/<id:pk>/restore/", views.change_state, {"verb": golds.restore_gold}, name="restore"),
]
