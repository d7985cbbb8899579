from importlib import import_module

from django.apps import AppConfig

PACKAGES_WITH_TASKS = (
    "labelling",
    "quality",
    "llm",
    "exports",
    "privacy",
    "studies",
    "reports",
    "releases",
    "workflows",
)


class AnnotationConfig(AppConfig):
    name = "annotation"

    def ready(self) -> None:
        from annotation import signals

        for package in PACKAGES_WITH_TASKS:
            import_module(f"annotation.{package}.tasks")
        signals.connect(self)
