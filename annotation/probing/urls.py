from django.urls import URLPattern

app_name = "probing"
urlpatterns: list[URLPattern] = []
