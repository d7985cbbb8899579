"""Decimal money. What is owed rounds up and a rate rounds down, so neither flatters the lead."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

CENT = Decimal("0.01")


def round_up(amount: Decimal) -> Decimal:
    return amount.quantize(CENT, ROUND_CEILING)


def round_down(amount: Decimal) -> Decimal:
    return amount.quantize(CENT, ROUND_FLOOR)


def exact(seconds: float) -> Decimal:
    """To the millisecond, or the noise of summed floats would round up to a cent."""
    return Decimal(f"{seconds:.3f}")


def pay_for(seconds: float, hourly: Decimal) -> Decimal:
    return round_up(exact(seconds) * hourly / 3600)


def hourly_rate(amount: Decimal, seconds: float) -> Decimal | None:
    return round_down(amount * 3600 / exact(seconds)) if exact(seconds) else None


def in_words(amount: Decimal, currency: str) -> str:
    return f"{amount:,.2f} {currency}"
