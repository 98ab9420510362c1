"""SymPy's integrals, sums and limits, each checked against numbers before it is believed."""

from functools import partial

import sympy as sp
from comparison import INFINITE, tidy
from evaluation import measure
from outcome import Late, Undecided, attempt, within
from printing import brief
from sampling import Point, describe, points
from scope import Scope

ADVICE = "Say in assume which names are positive, real or integer."


def reject_conditional(result: sp.Expr, what: str) -> None:
    for cases in result.atoms(sp.Piecewise):
        if cases.has(sp.Integral, sp.Sum):
            value, condition = cases.args[0]
            raise Undecided(f"The {what} involves {brief(value)} only if {brief(condition)}. {ADVICE}")
    if result.has(sp.nan, sp.zoo, sp.AccumBounds):
        raise Undecided(f"The {what} does not converge.")


def meets_pole(held: sp.Expr, point: Point) -> bool:
    """Whether a denominator is zero inside the range, where SymPy may just subtract an antiderivative's ends."""
    x, low, high = (part.subs(point) for part in held.limits[-1])
    for part in held.function.subs(point).atoms(sp.Pow):
        if part.exp.is_negative and part.base.free_symbols == {x}:
            inside = sp.Interval.open(sp.Min(low, high), sp.Max(low, high))
            if sp.solveset(part.base, x, inside).is_empty is False:
                return True
    return False


def trial_points(held: sp.Expr) -> tuple[list[Point], list[Point]]:
    """Those that must be checked, and those that are checked if there is time."""
    bounds = held.limits[-1][1:]
    real = [p for p in points(held.free_symbols, 12) if all(b.subs(p).is_extended_real for b in bounds)]
    # The last points are those where whole numbers are small and equal, which SymPy tends to overlook.
    whole = any(variable.is_integer for variable in held.free_symbols)
    usual = [*real[-3:], *real[:2]] if whole else [*real[:2], *real[-1:]]
    poles: list[Point] = []
    if isinstance(held, sp.Integral):
        poles = (
            attempt(2, lambda: next(([p] for p in real if attempt(1, partial(meets_pole, held, p))), []))
            or []
        )
    return poles, [p for k, p in enumerate(usual) if p not in [*poles, *usual[:k]]]


def survives_check(held: sp.Expr, result: sp.Expr, scope: Scope, what: str) -> bool:
    """False if numbers contradict `result`. Raises if they suggest that there is no value at all."""
    checked = 0
    needed, others = trial_points(held)

    def check() -> bool:
        nonlocal checked
        for point in [*needed, *others]:
            where = f" at {describe(point)}" if point else ""
            try:
                numeric = measure(held, point, 15)
            except Undecided as doubt:
                raise Undecided(
                    f"SymPy gives {brief(result)}, which could not be confirmed{where}. {doubt} {ADVICE if point else ''}"
                ) from None
            exact = attempt(2, partial(measure, result.subs(point)))
            if exact is None:
                if result.subs(point).has(sp.nan, sp.zoo, *INFINITE):
                    raise Undecided(
                        f"SymPy gives {brief(result)}, which has no value{where}. Treat that apart."
                    )
                continue
            slack = 1000 * (numeric.error + exact.error) + abs(exact.value) / 10**9
            if abs(numeric.value - exact.value) > (slack if exact.is_nonzero else max(slack, 1e-12)):
                scope.note(
                    f"SymPy's closed form for the {what} disagrees with numbers{where}, and was dropped."
                )
                return False
            checked += 1
        return True

    try:
        if not held.has(sp.DiracDelta) and not within(4, check):
            return False
    except Late:
        pass
    if needed and not checked:
        raise Undecided(f"SymPy gives {brief(result)}, but there may be a pole inside the range.")
    if not checked:
        scope.note(f"The {what} was not cross-checked numerically.")
    return True


def geometric(held: sp.Sum) -> sp.Expr:
    """SymPy sums powers of a ratio, but does not see one in exp(-b*k)."""
    k, ratio = held.limits[-1][0], sp.Dummy(positive=True)
    body = sp.powsimp(held.function)
    decays = [
        part for part in body.atoms(sp.exp) if part.exp.diff(k).is_negative and not part.exp.diff(k).has(k)
    ]
    if len(decays) != 1:
        return held.doit()
    exponent = decays[0].exp
    total = sp.Sum(body.xreplace({decays[0]: ratio**k}), *held.limits).doit().xreplace({ratio < 1: sp.true})
    return sp.exp(exponent.subs(k, 0)) * total.subs(ratio, sp.exp(exponent.diff(k)))


def closed_form(held: sp.Expr, scope: Scope) -> sp.Expr:
    """The value of a definite integral or a sum. If none is found it stays as it is, for mpmath."""
    what = "sum" if isinstance(held, sp.Sum) else "integral"
    result = attempt(6, partial(geometric, held) if what == "sum" else held.doit)
    if result is not None:
        reject_conditional(result, what)
    if result is not None and not result.has(sp.Integral, sp.Sum):
        if result in INFINITE:
            point = points(held.free_symbols, 3)[0]
            if attempt(3, partial(measure, held, point, 15)) is not None:
                raise Undecided(f"SymPy says that the {what} diverges, but numerically it does not.")
            scope.note(f"The {what} diverges.")
            return result
        if result.has(*INFINITE) and not result.has(sp.Piecewise):
            raise Undecided(f"The {what} diverges, or depends on the signs of its names. {ADVICE}")
        result = tidy(result)
        if survives_check(held, result, scope, what):
            return result
    else:
        scope.note(f"No closed form was found for the {what}.")
    scope.exact = False
    return held


def one_sided(body: sp.Expr, variable: sp.Symbol, target: sp.Expr, sign: int) -> sp.Expr:
    result = attempt(6, lambda: sp.limit(body, variable, target, "+" if sign > 0 else "-"))
    if result is None or result.has(sp.Limit, sp.nan, sp.zoo) or (result.has(*INFINITE) and result.args):
        raise Undecided(f"No limit was found. {ADVICE}")
    if result.has(sp.AccumBounds):
        raise Undecided("No limit was found: the expression seems to oscillate.")
    near = [sign * sp.Rational(1, 10**k) for k in (8, 16)]
    places = [-1 / step if target in INFINITE else target + step for step in near]
    remainder = 1 / body if result in INFINITE else body - result
    for point in points((body.free_symbols - {variable}) | target.free_symbols, 6):
        gaps = [
            attempt(1, partial(measure, remainder, {**point, variable: x.subs(point)}, 80)) for x in places
        ]
        if gaps[0] and gaps[1] and abs(gaps[1].value) > max(abs(gaps[0].value) * 0.99, 1e-6):
            where = f" at {describe(point)}" if point else ""
            raise Undecided(
                f"SymPy gives {brief(result)}, but the values do not approach it{where}. {ADVICE}"
            )
    return result


def limit(body: sp.Expr, variable: sp.Symbol, target: sp.Expr, side: str) -> sp.Expr:
    if target in INFINITE:
        return one_sided(body, variable, target, -1 if target == sp.oo else 1)
    if side != "both":
        return one_sided(body, variable, target, 1 if side == "right" else -1)
    left, right = (tidy(one_sided(body, variable, target, sign)) for sign in (-1, 1))
    if left != right:
        raise Undecided(
            f"The limit is {brief(left)} from the left and {brief(right)} from the right. Give side."
        )
    return right
