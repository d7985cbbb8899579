from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("datasets", "0008_hidden_while_a_job_runs"),
    ]

    operations = [
        migrations.CreateModel(
            name="ChangeCount",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "dataset",
                        "batch",
                        "part",
                        "session",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("dataset", models.BigIntegerField()),
                ("batch", models.BigIntegerField(help_text="0 for the whole dataset.")),
                ("part", models.CharField(max_length=20)),
                (
                    "session",
                    models.IntegerField(help_text="The Postgres process that writes this row, or 0."),
                ),
                ("changes", models.BigIntegerField()),
            ],
        ),
        migrations.RenameField(
            model_name="storedcount",
            old_name="stamp",
            new_name="fingerprint",
        ),
    ]
