ROUNDING = 0


def split(cents, people):
    """Each person's share of a bill."""
    share = round(cents / people, ROUNDING)
    return [int(share)] * people
