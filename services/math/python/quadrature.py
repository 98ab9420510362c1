"""Numerical integrals and infinite sums, which raise `Undecided` where mpmath alone would guess."""

from collections.abc import Callable
from itertools import pairwise

from mpmath import mp
from outcome import Undecided

type Curve = Callable[[mp.mpf], mp.mpf]

DEPTH = 8


def cut(low: mp.mpf, high: mp.mpf) -> mp.mpf:
    """Off centre, so that the two sides of a pole do not cancel, and elsewhere at each precision."""
    share = 0.38 + mp.sqrt(mp.dps) % 1 / 10
    if mp.isinf(low) and mp.isinf(high):
        return share
    if mp.isinf(high):
        return low + (abs(low) + 2) / share
    if mp.isinf(low):
        return high - (abs(high) + 2) / share
    return low + (high - low) * share


def piece(curve: Curve, low: mp.mpf, high: mp.mpf, depth: int) -> mp.mpf:
    value, error = mp.quad(curve, [low, high], error=True, maxdegree=6)
    if error < mp.mpf(10) ** (-0.45 * mp.dps) and abs(value) < 1e9:
        return value
    if depth == DEPTH:
        raise Undecided("The quadrature does not settle: the integral may diverge, or oscillate too fast.")
    middle = cut(low, high)
    return piece(curve, low, middle, depth + 1) + piece(curve, middle, high, depth + 1)


def waves(curve: Curve, start: mp.mpf, sign: int, frequency: mp.mpf) -> mp.mpf:
    """An oscillating tail. Extrapolation would give even sin(x) a value, so it must die away."""

    def onward(t: mp.mpf) -> mp.mpf:
        return curve(start + sign * t)

    def area(far: int) -> mp.mpf:
        return abs(mp.quad(onward, mp.linspace(far, far + 2 * mp.pi / frequency, 3), maxdegree=3)) * far

    def height(far: int) -> mp.mpf:
        return max(abs(onward(far + k / frequency)) for k in range(7))

    if height(10**12) > height(10**6) / 10 or area(10**8) > area(10**4) / 2 + mp.sqrt(mp.eps):
        raise Undecided("The integrand oscillates and does not die away fast enough, so it may diverge.")
    return mp.quadosc(onward, [0, mp.inf], omega=frequency)


def integral(
    curve: Curve, low: mp.mpf, high: mp.mpf, marks: list[mp.mpf], frequency: mp.mpf | None
) -> mp.mpf:
    """`marks` are where it may peak, bend or blow up."""
    if mp.im(low) or mp.im(high):
        raise Undecided("The bounds are not real.")
    if low >= high:
        return mp.zero if low == high else -integral(curve, high, low, marks, frequency)
    stops = sorted({low, high, *(mark for mark in marks if low < mark < high)})
    stops = sorted({*stops, *(cut(a, b) for a, b in pairwise(stops))})
    # mpmath's tolerance is absolute, so the integrand is scaled to an area near 1.
    finite = [stop for stop in stops if mp.isfinite(stop)]
    scale = mp.quad(lambda x: abs(curve(x)), finite, maxdegree=2) if len(finite) > 1 else mp.zero
    if not frequency:
        scale = max(scale, mp.quad(lambda x: abs(curve(x)), stops, maxdegree=2))
    scale = scale or mp.one

    def scaled(x: mp.mpf) -> mp.mpf:
        return curve(x) / scale

    total = mp.zero
    for a, b in pairwise(stops):
        if frequency and (mp.isinf(a) or mp.isinf(b)):
            start, sign = (a, 1) if mp.isinf(b) else (b, -1)
            if abs(scaled(start + sign * mp.mpf(10**6))) > mp.eps**20:
                total += waves(scaled, start, sign, frequency)
                continue
        total += piece(scaled, a, b, 0)
    return total * scale


def series(term: Curve, start: int, converges: Callable[[], bool]) -> mp.mpf:
    terms = [term(mp.mpf(start + k)) for k in range(400)]
    total = mp.fsum(terms)
    tail = [*terms[-20:], *(term(mp.mpf(start + k)) for k in (1000, 1001, 10_000, 10_001))]
    if total and all(abs(value) < mp.eps * abs(total) / 1e6 for value in tail):
        return total
    # Extrapolation gives a value to many a divergent series.
    if not converges():
        raise Undecided("The series diverges, or could not be shown to converge.")
    for method in ("richardson+shanks", "euler-maclaurin"):
        try:
            return mp.nsum(term, [start, mp.inf], method=method, strict=True)
        except mp.NoConvergence:
            continue
    raise Undecided("The series converges too slowly to sum.")
