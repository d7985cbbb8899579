from django.urls import include, path

from annotation.web.privacy.views import erasure, originals, remask, review

privacy_urls = [
    path("datasets/<id:pk>/review/", review.review, name="review"),
    path("datasets/<id:pk>/review/take-back/", review.take_back, name="take_back"),
    path("datasets/<id:pk>/mask-again/", remask.mask_again, name="mask_again"),
    path("conversations/<id:pk>/review/", review.review_action, name="review_action"),
]


originals_urls = [
    path("conversations/<id:pk>/original/", originals.conversation, name="conversation"),
    path("datasets/<id:pk>/originals/", originals.keeping, name="settings"),
    path("datasets/<id:pk>/originals/purge/", originals.purge, name="purge"),
    path("conversations/<id:pk>/erase/", erasure.conversation, name="erase_conversation"),
    path("projects/<id:project_id>/erase/", erasure.contributor, name="erase_contributor"),
    path("datasets/<id:pk>/people/", erasure.people, name="people"),
    path("uploads/<id:pk>/allow/", erasure.allow, name="allow_skipped"),
    path("workers/<id:pk>/erase/", erasure.worker, name="erase_worker"),
    path("projects/<id:project_id>/delete/", erasure.project, name="delete_project"),
]

urlpatterns = [
    path("", include((privacy_urls, "privacy"))),
    path("", include((originals_urls, "originals"))),
]
