from django.urls import path

from annotation.batches import lifecycle
from annotation.batches.views import admission, changes, detail, new, overview

app_name = "batches"
urlpatterns = [
    path("projects/<id:project_id>/", overview.overview, name="overview"),
    path("projects/<id:project_id>/batches/", overview.batch_list, name="list"),
    path("projects/<id:project_id>/batches/new/", new.new_batch, name="new"),
    path("projects/<id:project_id>/batches/new/size/", new.batch_size, name="size"),
    path("batches/<id:pk>/", detail.detail, name="detail"),
    *(path(f"batches/<id:pk>/{part}/", detail.live_part, {"part": part}, part) for part in detail.PARTS),
    path("batches/<id:pk>/open/", changes.open_after_checks, name="open"),
    path("batches/<id:pk>/pause/", changes.change_state, {"verb": lifecycle.pause_batch}, "pause"),
    path("batches/<id:pk>/close/", changes.change_state, {"verb": lifecycle.close_batch}, "close"),
    path("batches/<id:pk>/settings/", changes.change_settings, name="settings"),
    path("batches/<id:pk>/delete/", changes.delete, name="delete"),
    path("batches/<id:pk>/links/replace/", admission.replace_link, name="replace_link"),
    path("batches/<id:pk>/links/new/", admission.make_links, name="make_links"),
    path("batches/<id:pk>/links/unused.csv", admission.download_links, name="download_links"),
    path("batches/<id:pk>/links/revoke-unused/", admission.revoke_unused_links, name="revoke_unused_links"),
    path("batches/<id:pk>/scripts/", admission.add_script, name="add_script"),
    path("join-links/<id:pk>/revoke/", admission.revoke_link, name="revoke_link"),
    path("workers/<id:pk>/revoke-token/", admission.revoke_script, name="revoke_script"),
    path("workers/<id:pk>/private-link/", admission.reissue_private_link, name="private_link"),
]
