"""Money is counted in whole millionths of a US dollar, so that sums are exact."""

MILLION = 1_000_000


def micro(usd: float) -> int:
    return round(usd * MILLION)


def usd(amount: int) -> float:
    return amount / MILLION


def dollars(amount: int) -> str:
    return f"${usd(amount):.4f}" if 0 < amount < MILLION // 100 else f"${usd(amount):,.2f}"
