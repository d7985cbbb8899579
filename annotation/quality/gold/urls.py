app_name = "gold"
urlpatterns: list = []
