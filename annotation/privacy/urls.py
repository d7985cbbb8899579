from django.urls import path

from annotation.privacy import review_views

app_name = "privacy"
urlpatterns = [
    path("datasets/<id:pk>/review/", review_views.review, name="review"),
    path("datasets/<id:pk>/review/take-back/", review_views.take_back, name="take_back"),
    path("conversations/<id:pk>/review/", review_views.review_action, name="review_action"),
]
