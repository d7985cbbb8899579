from django.apps import AppConfig


class AnnotationConfig(AppConfig):
    name = "annotation"

    def ready(self) -> None:
        from annotation.answers.imported import store_imported_labels
        from datasets import label_store

        label_store.register(store_imported_labels)
