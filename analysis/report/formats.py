"""Numbers as the page prints them. What was not measured is a dash."""

from collections.abc import Callable
from typing import Any

MISSING = "\N{EN DASH}"


def number(value: float | None, digits: int = 0, scale: float = 1, unit: str = "") -> str:
    return MISSING if value is None else f"{value * scale:z,.{digits}f}{unit}".replace("-", "\N{MINUS SIGN}")


def significant(value: float | None) -> str:
    """For a number of unknown kind: a count stays whole."""
    return number(value, 0 if value is None or value % 1 == 0 else 2)


def percent(share: float | None, digits: int = 0) -> str:
    return number(share, digits, 100, "%")


def duration(t_us: float) -> str:
    seconds = round(t_us / 1e6)
    if seconds < 60:
        return f"{t_us / 1e6:.1f} s"
    minutes = round(seconds / 60)
    return f"{seconds // 60} min {seconds % 60} s" if seconds < 3600 else f"{minutes // 60} h {minutes % 60} min"


def clock(t_us: int) -> str:
    minutes, hundredths = divmod(t_us // 10_000, 6000)
    return f"{minutes // 60}:{minutes % 60:02}:{hundredths / 100:05.2f}"


def p_value(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else number(p, 3)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


FILTERS: dict[str, Callable[..., Any]] = {
    f.__name__: f for f in (number, significant, percent, duration, clock, p_value, counted)
}
