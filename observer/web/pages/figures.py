"""Numbers on pages and charts, to about three digits."""


def figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def compact(number: float) -> str:
    for size, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= size * 0.9995:
            return f"{number / size:.3g}{letter}"
    return f"{number:.3g}"


def percent(rate: float) -> str:
    """Never with an exponent, and 100% only if it is exactly that."""
    if 0 < rate < 1e-6:
        return "<0.0001%"
    if 0.999 < rate < 1:
        return ">99.9%"
    return f"{rate * 100:.3g}%" if rate >= 0.1 or rate == 0 else f"{rate * 100:.2g}%"
