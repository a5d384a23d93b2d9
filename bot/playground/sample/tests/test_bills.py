from shop.bills import split


def test_an_even_split():
    assert split(900, 3) == [300, 300, 300]
