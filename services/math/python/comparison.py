"""Decides whether two scalars are equal, or in order. It takes a proof to hold and a witness to fail."""

from collections.abc import Callable
from functools import partial

import sympy as sp
from evaluation import Measure, measure, needs_quadrature
from mpmath import mp
from outcome import Finding, attempt
from printing import brief
from sampling import Point, allows, describe, points
from scope import Unstated

INFINITE = (sp.oo, -sp.oo)
REWRITES: list[Callable[[sp.Expr], sp.Expr]] = [
    sp.expand,
    lambda value: sp.expand(sp.numer(sp.together(sp.expand(sp.expand_func(value).rewrite(sp.exp))))),
    sp.simplify,
    lambda value: sp.simplify(sp.expand_complex(value)),
    lambda value: sp.simplify(sp.expand(sp.sqrtdenest(value).rewrite(sp.gamma), func=True, trig=True)),
    lambda value: sp.simplify(value.rewrite(sp.log)),
]


def tidy(value: sp.Expr) -> sp.Expr:
    if value.is_Atom or needs_quadrature(value):
        return value
    simple = attempt(2, lambda: sp.simplify(value))
    return value if simple is None else simple


def is_algebraic_zero(value: sp.Expr) -> bool | None:
    if value.free_symbols or not value.is_algebraic:
        return None
    return attempt(2, lambda: bool(sp.minimal_polynomial(value, sp.Dummy()).is_Symbol))


def proves_zero(value: sp.Expr) -> bool:
    if value == 0:
        return True
    if needs_quadrature(value) or value.is_Rational:
        return False
    return any(attempt(2, partial(step, value)) == 0 for step in REWRITES) or bool(is_algebraic_zero(value))


def proves_nonzero(value: sp.Expr) -> bool:
    """For a constant, by its form alone. SymPy's own `is_zero` may round."""
    if value.is_Rational:
        return bool(value != 0)
    if value in (sp.pi, sp.E, sp.I) or isinstance(value, sp.exp):
        return True
    if value.is_Mul:
        return all(proves_nonzero(arg) for arg in value.args)
    if value.is_Pow:
        return proves_nonzero(value.base)
    if isinstance(value, sp.log):
        return proves_nonzero(value.args[0] - 1)
    # No polynomial with algebraic coefficients has pi as a root.
    leading = attempt(1, lambda: sp.Poly(sp.numer(sp.together(value)), sp.pi).LC())
    return leading is not None and is_algebraic_zero(leading) is False


def samples(value: sp.Expr, stop: Callable[[Measure], bool]) -> tuple[int, tuple[Point, Measure] | None]:
    """How many points had a value, and the first at which `stop` is true."""
    seen = 0

    def search() -> tuple[Point, Measure] | None:
        nonlocal seen
        for point in points(value.free_symbols, 6 if needs_quadrature(value) else 24):
            found = attempt(5, partial(measure, value, point))
            if found is not None:
                seen += 1
                if stop(found):
                    return point, found
        return None

    witness = attempt(5, search)
    return seen, witness


def failing_at(point: Point, exact: bool, note: str) -> Finding:
    """Positive points are tried first. Any other may be outside what was meant by a name such as m."""
    if any(isinstance(variable, Unstated) and not value.is_positive for variable, value in point.items()):
        advice = "Say in assume whether the names are positive, real or complex."
        return Finding("unknown", exact, f"{note} {advice}")
    return Finding("fails", exact, note)


def refuted(difference: sp.Expr, point: Point, found: Measure) -> Finding:
    there = None if needs_quadrature(difference) else attempt(1, lambda: sp.expand(difference.subs(point)))
    exact = there is not None and proves_nonzero(there)
    # Rounding can land on the wrong side of a branch cut at both precisions.
    if not exact and there is not None and attempt(0.5, lambda: sp.simplify(there)) == 0:
        return Finding("unknown", False, "Simplification and numerical evaluation disagree.")
    amount = brief(there) if exact else f"about {mp.nstr(found.value, 8)}"
    note = f"The value minus the claim is {amount}{f' at {describe(point)}' if point else ''}."
    return failing_at(point, exact, note)


def equal(left: sp.Expr, right: sp.Expr) -> Finding:
    if left == right:
        return Finding("holds")
    if (
        left.has(*INFINITE)
        and not needs_quadrature(left)
        or right.has(*INFINITE)
        and not needs_quadrature(right)
    ):
        plain = all(side in INFINITE or side.is_finite for side in (left, right))
        return Finding("fails" if plain else "unknown", note="One side is infinite.")
    difference = left - right
    if attempt(1, lambda: sp.expand(difference)) == 0:
        return Finding("holds")
    seen, witness = samples(difference, lambda found: found.is_nonzero)
    if witness:
        return refuted(difference, *witness)
    if proves_zero(difference):
        return Finding("holds")
    if seen and not difference.free_symbols:
        digits = 20 if needs_quadrature(difference) else 300
        if found := attempt(5, lambda: measure(difference, digits=digits)):
            if found.is_nonzero:
                return refuted(difference, {}, found)
            bound = mp.nstr(max(abs(found.value) + found.error, mp.mpf(10) ** -digits), 1)
            return Finding("holds", False, f"The two sides agree to within {bound}, which is not a proof.")
    agreed = f"The two sides agree at {seen} sample points, but no" if seen else "No"
    return Finding(
        "unknown", not seen, f"{agreed} proof was found. Try more assumptions, or particular values."
    )


def proves_sign(value: sp.Expr, strict: bool) -> bool:
    def squared(value: sp.Expr) -> sp.Expr:
        """Completes the square in one real variable."""
        for variable in sorted(value.free_symbols, key=brief):
            if variable.is_real and value.is_polynomial(variable) and sp.degree(value, variable) == 2:
                a, b, c = sp.Poly(value, variable).all_coeffs()
                if a.is_positive and b.is_real:
                    return a * sp.Dummy(nonnegative=True) + sp.factor(c - b**2 / (4 * a))
        return value

    def bounded(value: sp.Expr) -> sp.Expr:
        """Each sine and cosine of a real number becomes a number in [-1, 1]."""
        waves = [wave for wave in value.atoms(sp.sin, sp.cos) if wave.args[0].is_real]
        ends = {wave: (sp.Dummy(nonnegative=True), sp.Dummy(positive=True)) for wave in waves}
        forms = [
            sp.factor(value.xreplace({wave: sign * (a - b) / (a + b) for wave, (a, b) in ends.items()}))
            for sign in (1, -1)
        ]
        # Each form misses one end of the range, and with one wave the two cover it.
        covered = len(waves) == 1 and all(has_sign(form) for form in forms)
        return sp.Integer(1) if covered else value

    def has_sign(form: sp.Expr | None) -> bool:
        return form is not None and bool(form.is_positive if strict else form.is_nonnegative)

    steps = [lambda same: same, sp.factor, sp.expand, squared, sp.simplify, bounded]
    return any(has_sign(attempt(1.5, partial(step, value))) for step in steps)


def positive(value: sp.Expr, strict: bool) -> Finding:
    """Whether `value` is above zero, or not below it, for every value of its names."""

    def breaks(found: Measure) -> bool:
        return bool(mp.re(found.value) < -1000 * found.error or abs(mp.im(found.value)) > 1000 * found.error)

    if value.is_Rational:
        return Finding("holds" if value > 0 or (value == 0 and not strict) else "fails")
    seen, witness = samples(value, breaks)
    if witness:
        point, found = witness
        where = f" at {describe(point)}" if point else ""
        if abs(mp.im(found.value)) > 1000 * found.error:
            return Finding("unknown", False, f"It is not real{where}. Declare the names real in assume.")
        exact = not needs_quadrature(value) and value.subs(point).is_Rational
        note = f"It is on the wrong side by {mp.nstr(-mp.re(found.value), 8)}{where}."
        return failing_at(point, exact, note)
    if not value.free_symbols:
        if proves_zero(value):
            return Finding("fails" if strict else "holds", note="The two sides are equal.")
        if (margin := attempt(5, lambda: measure(value))) and margin.is_nonzero and not breaks(margin):
            by_form = not value.has(sp.Add, sp.Function, sp.Integral, sp.Sum)
            return Finding("holds", by_form, f"The margin is {mp.nstr(mp.re(margin.value), 8)}.")
    elif proves_sign(value, strict):
        return Finding("holds")
    elif strict and not needs_quadrature(value):
        zeros = attempt(2, lambda: sp.solve(value, dict=True)) or []
        inside = [z for z in zeros if all(x.is_number and allows(v, x) for v, x in z.items())]
        for point in [*points(value.free_symbols, 24), *inside]:
            if value.subs(point) == 0:
                return failing_at(point, True, f"The two sides are equal at {describe(point)}.")
    return Finding("unknown", False, f"No counterexample among {seen} sample points, but no proof either.")
