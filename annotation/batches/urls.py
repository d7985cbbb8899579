from django.urls import path

from annotation.batches import lifecycle
from annotation.batches.views import admission, changes, detail, new, overview

app_name = "batches"
urlpatterns = [
    path("projects/<int:project_id>/", overview.overview, name="overview"),
    path("projects/<int:project_id>/batches/", overview.batch_list, name="list"),
    path("projects/<int:project_id>/batches/new/", new.new_batch, name="new"),
    path("projects/<int:project_id>/batches/new/size/", new.batch_size, name="size"),
    path("batches/<int:pk>/", detail.detail, name="detail"),
    *(path(f"batches/<int:pk>/{part}/", detail.live_part, {"part": part}, part) for part in detail.PARTS),
    path("batches/<int:pk>/open/", changes.change_state, {"verb": lifecycle.open_batch}, "open"),
    path("batches/<int:pk>/pause/", changes.change_state, {"verb": lifecycle.pause_batch}, "pause"),
    path("batches/<int:pk>/close/", changes.change_state, {"verb": lifecycle.close_batch}, "close"),
    path("batches/<int:pk>/settings/", changes.change_settings, name="settings"),
    path("batches/<int:pk>/delete/", changes.delete, name="delete"),
    path("batches/<int:pk>/links/replace/", admission.replace_link, name="replace_link"),
    path("batches/<int:pk>/links/new/", admission.make_links, name="make_links"),
    path("batches/<int:pk>/links/unused.csv", admission.download_links, name="download_links"),
    path("batches/<int:pk>/links/revoke-unused/", admission.revoke_unused_links, name="revoke_unused_links"),
    path("batches/<int:pk>/scripts/", admission.add_script, name="add_script"),
    path("join-links/<int:pk>/revoke/", admission.revoke_link, name="revoke_link"),
    path("workers/<int:pk>/revoke-token/", admission.revoke_script, name="revoke_script"),
    path("workers/<int:pk>/private-link/", admission.reissue_private_link, name="private_link"),
]
