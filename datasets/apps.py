from django.apps import AppConfig


class DatasetsConfig(AppConfig):
    name = "datasets"

    def ready(self) -> None:
        from datasets.importing.drafts import PREVIEW
        from datasets.importing.expiry import expire_files
        from datasets.importing.job import IMPORT
        from jobs import chores
        from jobs.kinds import register

        register(IMPORT)
        register(PREVIEW)
        chores.register("expire uploaded files", expire_files)
