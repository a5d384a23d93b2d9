from shop.export import to_csv


def test_no_orders_gives_only_the_header():
    assert to_csv([]) == "item,cents"
