from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models


class Migration(migrations.Migration):
    operations = (
        migrations.CreateModel(
            "Order",
            [
                ("id", models.BigAutoField(primary_key=True)),
                ("cents", models.IntegerField()),
                ("tags", ArrayField(models.TextField(), default=list)),
            ],
        ),
    )
