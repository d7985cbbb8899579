from django.urls import URLPattern

app_name = "donation"
urlpatterns: list[URLPattern] = []
