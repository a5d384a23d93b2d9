from django.contrib.postgres.fields import ArrayField
from django.db import models


class Order(models.Model):
    cents = models.IntegerField()
    tags = ArrayField(models.TextField(), default=list)


def revenue(tag):
    """The total of the orders that carry the tag."""
    return Order.objects.filter(tags=[tag]).aggregate(total=models.Sum("cents", default=0))["total"]
