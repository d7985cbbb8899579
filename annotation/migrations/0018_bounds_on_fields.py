"""Validators only, so no table is touched."""

from decimal import Decimal

from django.core.validators import MaxLengthValidator, MinValueValidator
from django.db import migrations, models

from common.bounds import between


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0017_cached_statistics"),
    ]

    operations = [
        migrations.AlterField(
            "adjustment",
            "amount",
            models.DecimalField(
                decimal_places=2, max_digits=10, validators=between(-100000, 100000), verbose_name="amount"
            ),
        ),
        migrations.AlterField(
            "batch",
            "cap",
            models.PositiveIntegerField(
                blank=True,
                null=True,
                validators=between(1, 1000000),
                verbose_name="most conversations for one worker",
            ),
        ),
        migrations.AlterField(
            "batch",
            "gold_rate",
            models.FloatField(
                default=0, validators=between(0, 0.5), verbose_name="share of items that are gold"
            ),
        ),
        migrations.AlterField(
            "batch",
            "instructions",
            models.TextField(blank=True, validators=[MaxLengthValidator(20000)], verbose_name="instructions"),
        ),
        migrations.AlterField(
            "batch",
            "lease_minutes",
            models.PositiveIntegerField(
                default=30, validators=between(1, 10080), verbose_name="minutes a conversation is held"
            ),
        ),
        migrations.AlterField(
            "batch",
            "max_raters",
            models.PositiveSmallIntegerField(
                blank=True,
                null=True,
                validators=between(1, 100),
                verbose_name="most raters where they disagree",
            ),
        ),
        migrations.AlterField(
            "batch",
            "raters",
            models.PositiveSmallIntegerField(
                default=3, validators=between(1, 100), verbose_name="raters for each conversation"
            ),
        ),
        migrations.AlterField(
            "batch", "seed", models.BigIntegerField(default=0, validators=between(0, 9007199254740991))
        ),
        migrations.AlterField(
            "batch",
            "window",
            models.PositiveIntegerField(
                blank=True, null=True, validators=between(2, 10000), verbose_name="most turns in one item"
            ),
        ),
        migrations.AlterField(
            "donationsettings", "least", models.PositiveSmallIntegerField(default=1, validators=between(1, 5))
        ),
        migrations.AlterField(
            "donationsettings", "most", models.PositiveSmallIntegerField(default=5, validators=between(1, 5))
        ),
        migrations.AlterField(
            "donationsettings",
            "wanted",
            models.TextField(
                blank=True,
                help_text="Which chats to bring, in the lead's words.",
                validators=[MaxLengthValidator(4000)],
            ),
        ),
        migrations.AlterField(
            "endpoint",
            "context_size",
            models.PositiveIntegerField(
                blank=True, help_text="In tokens.", null=True, validators=between(256, 100000000)
            ),
        ),
        migrations.AlterField(
            "endpoint",
            "input_price",
            models.DecimalField(
                decimal_places=4,
                default=0,
                help_text="A million tokens.",
                max_digits=10,
                validators=[MinValueValidator(0)],
            ),
        ),
        migrations.AlterField(
            "endpoint",
            "output_price",
            models.DecimalField(
                decimal_places=4,
                default=0,
                help_text="A million tokens.",
                max_digits=10,
                validators=[MinValueValidator(0)],
            ),
        ),
        migrations.AlterField(
            "endpoint",
            "thinking_tokens",
            models.PositiveIntegerField(
                default=0, help_text="Added to the limit of every reply.", validators=between(0, 100000)
            ),
        ),
        migrations.AlterField(
            "modelrun",
            "concurrency",
            models.PositiveSmallIntegerField(
                default=12, help_text="The most requests in flight at once.", validators=between(1, 64)
            ),
        ),
        migrations.AlterField(
            "modelrun", "seed", models.PositiveIntegerField(default=0, validators=between(0, 2147483647))
        ),
        migrations.AlterField(
            "modelrun",
            "spending_cap",
            models.DecimalField(decimal_places=10, default=0, max_digits=20, validators=between(0, 1000000)),
        ),
        migrations.AlterField(
            "modelrun", "temperature", models.FloatField(default=0, validators=between(0, 2))
        ),
        migrations.AlterField(
            "probe",
            "concurrency",
            models.PositiveSmallIntegerField(
                default=12, help_text="The most requests in flight at once.", validators=between(1, 64)
            ),
        ),
        migrations.AlterField(
            "probe", "max_tokens", models.PositiveIntegerField(validators=between(8, 8000))
        ),
        migrations.AlterField(
            "probe",
            "samples",
            models.PositiveIntegerField(help_text="Replies under each framing.", validators=between(2, 10)),
        ),
        migrations.AlterField(
            "probe",
            "spending_cap",
            models.DecimalField(decimal_places=10, default=0, max_digits=20, validators=between(0, 1000000)),
        ),
        migrations.AlterField("probe", "temperature", models.FloatField(validators=between(0.1, 2))),
        migrations.AlterField(
            "release", "override_reason", models.TextField(blank=True, validators=[MaxLengthValidator(2000)])
        ),
        migrations.AlterField(
            "release", "terms", models.TextField(blank=True, validators=[MaxLengthValidator(50000)])
        ),
        migrations.AlterField(
            "study",
            "attention_checks",
            models.PositiveSmallIntegerField(
                default=0, validators=between(0, 20), verbose_name="attention checks in a participation"
            ),
        ),
        migrations.AlterField(
            "study",
            "failures_to_stop",
            models.PositiveSmallIntegerField(
                default=2, validators=between(1, 20), verbose_name="failed checks that end it"
            ),
        ),
        migrations.AlterField(
            "study",
            "fee_percent",
            models.DecimalField(
                decimal_places=2,
                default=Decimal("0"),
                max_digits=5,
                validators=between(0, 200),
                verbose_name="the platform's fee, in per cent",
            ),
        ),
        migrations.AlterField(
            "study",
            "minimum_hourly",
            models.DecimalField(
                decimal_places=2,
                default=Decimal("8"),
                max_digits=10,
                validators=between(0, 100000),
                verbose_name="the platform's minimum for an hour",
            ),
        ),
        migrations.AlterField(
            "study",
            "places",
            models.PositiveIntegerField(
                blank=True, null=True, validators=between(1, 1000000), verbose_name="places"
            ),
        ),
        migrations.AlterField(
            "study",
            "quota_minutes",
            models.PositiveIntegerField(
                blank=True,
                null=True,
                validators=between(1, 600),
                verbose_name="minutes of work in a participation",
            ),
        ),
        migrations.AlterField(
            "study",
            "quota_turns",
            models.PositiveIntegerField(
                blank=True, null=True, validators=between(1, 100000), verbose_name="turns in a participation"
            ),
        ),
        migrations.AlterField(
            "study",
            "reward",
            models.DecimalField(
                decimal_places=2,
                default=Decimal("0"),
                max_digits=10,
                validators=between(0, 100000),
                verbose_name="pay for a participation",
            ),
        ),
        migrations.AlterField(
            "study",
            "seconds_per_turn",
            models.FloatField(
                default=12, validators=between(0.5, 3600), verbose_name="estimated seconds for a turn"
            ),
        ),
        migrations.AlterField(
            "study",
            "submissions_each",
            models.PositiveSmallIntegerField(
                default=1, validators=between(1, 1000), verbose_name="participations for one person"
            ),
        ),
        migrations.AlterField(
            "study",
            "target_hourly",
            models.DecimalField(
                decimal_places=2,
                default=Decimal("12"),
                max_digits=10,
                validators=between(0, 100000),
                verbose_name="your target for an hour",
            ),
        ),
        migrations.AlterField(
            "study",
            "tries",
            models.PositiveSmallIntegerField(
                default=2, validators=between(1, 10), verbose_name="tries at the qualification"
            ),
        ),
    ]
