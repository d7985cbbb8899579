import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0016_hidden_while_a_job_runs"),
        ("jobs", "0002_masking"),
    ]

    operations = [
        migrations.RenameField(
            model_name="compareditem",
            old_name="stamp",
            new_name="fingerprint",
        ),
        migrations.RemoveField(
            model_name="agreementfigures",
            name="stamp",
        ),
        migrations.RemoveField(
            model_name="consensus",
            name="stamp",
        ),
        migrations.RemoveField(
            model_name="disputequeue",
            name="stamp",
        ),
        migrations.RemoveField(
            model_name="storedfigures",
            name="stamp",
        ),
        migrations.RemoveField(
            model_name="storedreport",
            name="stamp",
        ),
        migrations.AddField(
            model_name="agreementfigures",
            name="fingerprint",
            field=models.CharField(blank=True, help_text="Of all that it was made from.", max_length=200),
        ),
        migrations.AddField(
            model_name="consensus",
            name="basis",
            field=models.CharField(
                blank=True, help_text="Of what a lead changes and waits to see.", max_length=200
            ),
        ),
        migrations.AddField(
            model_name="consensus",
            name="fingerprint",
            field=models.CharField(blank=True, help_text="Of all that it was made from.", max_length=200),
        ),
        migrations.AddField(
            model_name="consensus",
            name="job",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="jobs.job"
            ),
        ),
        migrations.AddField(
            model_name="consensus",
            name="seconds",
            field=models.FloatField(default=0, help_text="How long it took."),
        ),
        migrations.AddField(
            model_name="disputequeue",
            name="basis",
            field=models.CharField(
                blank=True, help_text="Of what a lead changes and waits to see.", max_length=200
            ),
        ),
        migrations.AddField(
            model_name="disputequeue",
            name="computed_at",
            field=models.DateTimeField(help_text="When its rows were read.", null=True),
        ),
        migrations.AddField(
            model_name="disputequeue",
            name="fingerprint",
            field=models.CharField(blank=True, help_text="Of all that it was made from.", max_length=200),
        ),
        migrations.AddField(
            model_name="disputequeue",
            name="seconds",
            field=models.FloatField(default=0, help_text="How long it took."),
        ),
        migrations.AddField(
            model_name="storedfigures",
            name="fingerprint",
            field=models.CharField(blank=True, help_text="Of all that it was made from.", max_length=200),
        ),
        migrations.AddField(
            model_name="storedreport",
            name="fingerprint",
            field=models.CharField(blank=True, help_text="Of all that it was made from.", max_length=200),
        ),
        migrations.AlterField(
            model_name="agreementfigures",
            name="basis",
            field=models.CharField(
                blank=True, help_text="Of what a lead changes and waits to see.", max_length=200
            ),
        ),
        migrations.AlterField(
            model_name="agreementfigures",
            name="computed_at",
            field=models.DateTimeField(help_text="When its rows were read.", null=True),
        ),
        migrations.AlterField(
            model_name="agreementfigures",
            name="seconds",
            field=models.FloatField(default=0, help_text="How long it took."),
        ),
        migrations.AlterField(
            model_name="consensus",
            name="computed_at",
            field=models.DateTimeField(help_text="When its rows were read.", null=True),
        ),
        migrations.AlterField(
            model_name="storedfigures",
            name="computed_at",
            field=models.DateTimeField(help_text="When its rows were read.", null=True),
        ),
        migrations.AlterField(
            model_name="storedfigures",
            name="seconds",
            field=models.FloatField(default=0, help_text="How long it took."),
        ),
        migrations.AlterField(
            model_name="storedreport",
            name="basis",
            field=models.CharField(
                blank=True, help_text="Of what a lead changes and waits to see.", max_length=200
            ),
        ),
        migrations.AlterField(
            model_name="storedreport",
            name="computed_at",
            field=models.DateTimeField(help_text="When its rows were read.", null=True),
        ),
    ]
