from django.urls import path

from annotation.labelling.batches import lifecycle
from annotation.web.batches.views import actions, admission, detail, project

app_name = "batches"
urlpatterns = [
    path("projects/<id:project_id>/", project.overview, name="overview"),
    path("projects/<id:project_id>/batches/", project.batch_list, name="list"),
    path("projects/<id:project_id>/batches/new/", actions.new_batch, name="new"),
    path("projects/<id:project_id>/batches/new/size/", actions.batch_size, name="size"),
    path("batches/<id:pk>/", detail.detail, name="detail"),
    *(path(f"batches/<id:pk>/{part}/", detail.live_part, {"part": part}, part) for part in detail.PARTS),
    path("batches/<id:pk>/open/", actions.open_after_checks, name="open"),
    path("batches/<id:pk>/pause/", actions.change_state, {"verb": lifecycle.pause_batch}, "pause"),
    path("batches/<id:pk>/close/", actions.change_state, {"verb": lifecycle.close_batch}, "close"),
    path("batches/<id:pk>/settings/", actions.change_settings, name="settings"),
    path("batches/<id:pk>/delete/", actions.delete, name="delete"),
    path("batches/<id:pk>/links/replace/", admission.replace_link, name="replace_link"),
    path("batches/<id:pk>/links/new/", admission.make_links, name="make_links"),
    path("batches/<id:pk>/links/unused.csv", admission.download_links, name="download_links"),
    path("batches/<id:pk>/links/revoke-unused/", admission.revoke_unused_links, name="revoke_unused_links"),
    path("batches/<id:pk>/scripts/", admission.add_script, name="add_script"),
    path("join-links/<id:pk>/revoke/", admission.revoke_link, name="revoke_link"),
    path("workers/<id:pk>/revoke-token/", admission.revoke_script, name="revoke_script"),
    path("workers/<id:pk>/private-link/", admission.reissue_private_link, name="private_link"),
]
