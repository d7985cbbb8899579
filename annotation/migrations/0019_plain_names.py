from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("annotation", "0018_bounds_on_fields")]

    # Only the names in Python change. Tables and columns keep theirs.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterModelTable("trainee", "annotation_trainee"),
                migrations.RenameModel("Trainee", "WorkerTraining"),
                migrations.AlterModelTable("sweep", "annotation_sweep"),
                migrations.RenameModel("Sweep", "BulkMask"),
            ]
        )
    ]
