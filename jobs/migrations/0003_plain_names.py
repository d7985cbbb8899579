from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_masking")]

    # Only the names in Python change. Tables and columns keep theirs.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveIndex("job", "unfinished_jobs"),
                migrations.RenameField("job", "lane", "concurrency_key"),
                migrations.AlterField(
                    "job",
                    "concurrency_key",
                    models.CharField(
                        blank=True,
                        db_column="lane",
                        help_text="Jobs with one key run in turn, oldest first.",
                        max_length=60,
                    ),
                ),
                migrations.AddIndex(
                    "job",
                    models.Index(
                        condition=models.Q(("state__in", ("queued", "running"))),
                        fields=["concurrency_key"],
                        name="unfinished_jobs",
                    ),
                ),
            ]
        )
    ]
