from django.urls import URLPattern

app_name = "model_labels"
urlpatterns: list[URLPattern] = []
