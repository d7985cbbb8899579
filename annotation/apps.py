from django.apps import AppConfig


class AnnotationConfig(AppConfig):
    name = "annotation"

    def ready(self) -> None:
        from annotation.answers.imported import store_imported_labels
        from annotation.exports.writing import EXPORT_JOB
        from datasets import label_store
        from jobs import kinds

        label_store.register(store_imported_labels)
        kinds.register(EXPORT_JOB)
