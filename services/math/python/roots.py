"""The tool roots: the real roots in an interval, in order."""

from collections.abc import Callable
from itertools import pairwise

import sympy as sp
from building import Builder
from claims import against, decimal, digits_for
from evaluation import Measure, evaluate, measure
from mpmath import mp
from outcome import Answer, Finding, Invalid, Undecided, all_of
from scalars import require_values
from trees import Input, Tree, is_list, items, name_of

# None where the function has no real value.
type Curve = Callable[[mp.mpf], mp.mpf | None]

STEPS = 1000
MOST = 100


def curve_of(value: sp.Expr, x: sp.Symbol) -> Curve:
    def curve(at: mp.mpf) -> mp.mpf | None:
        try:
            found = evaluate(value, {x: at})
        except (ArithmeticError, ValueError):
            return None
        real = mp.isfinite(found) and abs(mp.im(found)) <= abs(found) * mp.sqrt(mp.eps)
        return mp.re(found) if real else None

    return curve


def bisect(is_left: Callable[[mp.mpf], bool], a: mp.mpf, b: mp.mpf) -> mp.mpf:
    """The last point from `a` towards `b` at which `is_left` is true."""
    for _ in range(mp.prec + 20):
        middle = (a + b) / 2
        a, b = (middle, b) if is_left(middle) else (a, middle)
    return a


def crossings(curve: Curve, grid: list[mp.mpf]) -> list[mp.mpf]:
    heights = [curve(at) for at in grid]
    # Where it is zero all along, one point stands for the whole stretch.
    found = [at for k, at in enumerate(grid) if heights[k] == 0 and (k == 0 or heights[k - 1] != 0)]
    for (a, left), (b, right) in pairwise(zip(grid, heights, strict=True)):
        if left and right and left * right < 0:
            found.append(bisect(lambda at, sign=left: (curve(at) or 0) * sign > 0, a, b))  # type: ignore[misc]
        if len(found) > 3 * MOST:
            raise Undecided(f"There are more than {MOST} roots or turning points. Use a shorter interval.")
    return found


def without_poles(value: sp.Expr) -> sp.Expr:
    """A root beside a pole would hide: the sign would change twice in one step."""
    for function, ratio in (
        (sp.tan, lambda a: sp.sin(a) / sp.cos(a)),
        (sp.cot, lambda a: sp.cos(a) / sp.sin(a)),
        (sp.sec, lambda a: 1 / sp.cos(a)),
        (sp.csc, lambda a: 1 / sp.sin(a)),
    ):
        value = value.replace(function, ratio)
    return sp.numer(sp.together(value))


def scan(value: sp.Expr, x: sp.Symbol, low: mp.mpf, high: mp.mpf, builder: Builder) -> list[Measure]:
    smooth = without_poles(value)
    whole, top = curve_of(value, x), curve_of(smooth, x)
    width, tiny = high - low, mp.mpf(10) ** (-0.8 * mp.dps)
    # Steps shrink towards the lower end, where the smallest root would be, and pass the upper end by a hair.
    grid = sorted([*mp.linspace(low, high, STEPS + 1), *(low + width / 1.5**k for k in range(17, 100))])
    grid.append(high + width * tiny)
    real = [top(at) is not None for at in grid]
    if sum(real) < 2:
        raise Undecided("The equation is not real in this interval. Give its real or imaginary part.")
    if sum(real[1:-2]) < len(real) - 3:
        builder.scope.note("Where the equation is not real, no root was sought.")
    edges = [
        bisect(lambda at: top(at) is not None, *((a, b) if left else (b, a)))
        for (a, left), (b, right) in pairwise(zip(grid, real, strict=True))
        if left != right
    ]
    # Turning points part close pairs of roots, and are themselves the roots that only touch.
    turns = crossings(curve_of(smooth.diff(x).replace(sp.DiracDelta, lambda *_: sp.S.Zero), x), grid)
    if len(turns) > STEPS / 10:
        raise Undecided("It oscillates too fast for this interval. Use a shorter one.")
    candidates = sorted([*crossings(top, sorted([*grid, *turns, *edges])), *turns, *edges])
    divisors = [curve_of(divisor, x) for divisor in builder.scope.divisors if divisor.has(x)]
    found: list[Measure] = []
    for at in candidates:
        reach = min(width, at - low)
        if not low + width * tiny < at <= high + width * tiny or any(
            error_of(d, at, reach) for d in divisors
        ):
            continue
        error = error_of(whole, at, reach)
        if error and not (found and at - found[-1].value < 2 * (error + found[-1].error)):
            found.append(Measure(at, error))
    if sum(b.value - a.value < width / STEPS for a, b in pairwise(found)) > 3:
        raise Undecided("The roots are too dense for this interval. Use a shorter one.")
    return found


def error_of(curve: Curve, at: mp.mpf, reach: mp.mpf) -> mp.mpf | None:
    """The least distance at which the value is far larger than at `at`. A pole, a jump or a near miss has none."""
    digits, rough = mp.dps, curve(at)
    # At this precision, a sign that rounding gave does not pass for a root.
    with mp.workdps(3 * digits):
        here = curve(at)
        # The edge of where it is real has been found only to the lower precision.
        here = rough if here is None else here
        if here is None:
            return None

        def around(distance: mp.mpf) -> list[mp.mpf]:
            return [abs(height) for sign in (1, -1) if (height := curve(at + sign * distance)) is not None]

        near = around(reach / 10**7)
        if here == 0 and not all(near):
            raise Undecided("The equation holds over a whole range, so its roots cannot be listed.")
        if not near or abs(here) > max(near) * mp.mpf(10) ** (-0.2 * digits):
            return None
        distances = (max(abs(at), reach / 10**7) / mp.mpf(10) ** k for k in range(digits // 2, 0, -1))
        return next((d for d in distances if min(around(d), default=0) > 100 * abs(here)), None)


def judge_roots(found: list[Measure], claim: Tree, nth: int, builder: Builder) -> Finding:
    if is_list(claim) and len(items(claim)) != len(found):
        return Finding("fails", False, f"{len(found)} root(s) were found, not {len(items(claim))}.")
    if is_list(claim):
        claimed = sorted(
            ((builder.scalar(t), t) for t in items(claim)), key=lambda c: mp.re(measure(c[0]).value)
        )
        return all_of(
            [against(root, tree, value) for root, (value, tree) in zip(found, claimed, strict=True)]
        )
    if nth > len(found):
        return Finding("unknown", False, f"Only {len(found)} root(s) were found. Try a wider interval.")
    finding = against(found[nth - 1], claim, builder.scalar(claim))
    return Finding(finding.verdict, False, f"Root {nth} was compared. {finding.note}")


def roots(given: Input, builder: Builder) -> Answer:
    builder.scope.exact = False
    with builder.scope.binding(name_of(given.tree("variable")), {"real": True}) as x:
        value = builder.scalar(given.tree("equation"))
    ends = [builder.scalar(given.tree(key)) for key in ("from", "to")]
    require_values(value, x)
    require_values(sp.Tuple(*ends))
    if not all(end.is_real for end in ends) or not ends[0] < ends[1] or not value.has(x):
        raise Invalid("Give an equation in the variable, and finite real numbers with from below to.")
    claim, digits = given.optional("claim"), given.integer("digits", 12)
    wanted = max(digits_for(claim, digits), 20)
    with mp.workdps(2 * wanted + 10):
        low, high = (evaluate(end, {}) for end in ends)
        found = scan(value, x, low, high, builder)
    builder.scope.note(
        f"These come from changes of sign and of slope over {STEPS} steps, with poles and the lower end left out. "
        "It is no proof that there are no others: a feature narrower than a step could hide some."
    )
    finding = judge_roots(found, claim, given.integer("nth", 1), builder) if claim else None
    return Answer(f"[{', '.join(decimal(root, digits) for root in found)}]", finding)
