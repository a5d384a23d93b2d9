from orders.models import Order, revenue


def test_only_tagged_orders_count(db):
    Order.objects.create(cents=500, tags=["gift"])
    Order.objects.create(cents=900, tags=["bulk"])
    assert revenue("gift") == 500


def test_no_orders_is_no_revenue(db):
    assert revenue("gift") == 0
