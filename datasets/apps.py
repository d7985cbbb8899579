from django.apps import AppConfig


class DatasetsConfig(AppConfig):
    name = "datasets"

    def ready(self) -> None:
        from datasets.importing.job import IMPORT
        from jobs.kinds import register

        register(IMPORT)
