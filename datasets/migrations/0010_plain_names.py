from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("datasets", "0009_cached_statistics")]

    # Only the names in Python change. Tables and columns keep theirs.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterModelTable("draft", "datasets_draft"),
                migrations.RenameModel("Draft", "ImportDraft"),
            ]
        )
    ]
