from django.apps import AppConfig


class TurnmarkConfig(AppConfig):
    name = "turnmark"

    def ready(self) -> None:
        # Loaded here, not in `turnmark/__init__.py`, so that importing the package needs no Celery.
        import turnmark.celery  # noqa: F401
