"""Numbers from expressions, by walking them with mpmath. No source is generated."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial, reduce

import quadrature
import sympy as sp
from functions import NUMERIC
from mpmath import mp
from outcome import Undecided, attempt
from sampling import Point

type Values = dict[sp.Symbol, mp.mpf]

CONSTANTS = {sp.pi: mp.pi, sp.E: mp.e, sp.I: mp.j, sp.oo: mp.inf, -sp.oo: mp.ninf, sp.EulerGamma: mp.euler}
RELATIONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
RELATIONS |= {">": operator.gt, ">=": operator.ge}
MOST_TERMS = 100_000


def evaluate(value: sp.Expr, at: Values) -> mp.mpf:
    """At the working precision. Raises `Undecided`, or mpmath's own error, where there is no value."""
    return prepared(value, mp.prec)(at)


@cache
def prepared(value: sp.Expr, precision: int) -> Callable[[Values], mp.mpf]:
    """Walks the expression once, since a quadrature asks for thousands of its values."""
    if value.is_Symbol:
        return lambda at: at[value]
    if value.is_Rational or value in CONSTANTS:
        constant = mp.mpf(value.p) / value.q if value.is_Rational else +CONSTANTS[value]
        return lambda _: constant
    if not (value.is_Add or value.is_Mul or value.is_Pow or type(value) in NUMERIC):
        return partial(evaluate_other, value)
    parts = [prepared(arg, precision) for arg in value.args]
    if value.is_Add or value.is_Mul:
        join = operator.add if value.is_Add else operator.mul
        return lambda at: reduce(join, [part(at) for part in parts])
    function = operator.pow if value.is_Pow else NUMERIC[type(value)]

    def apply(at: Values) -> mp.mpf:
        args = [part(at) for part in parts]
        if 100_000 < mp.mag(args[-1]) < math.inf:
            raise Undecided("A number is too large to evaluate.")
        return function(*args)

    return apply


def evaluate_other(value: sp.Expr, at: Values) -> mp.mpf:
    if isinstance(value, sp.Integral | sp.Sum):
        *inner, (variable, low, high) = value.limits
        body = value.func(value.function, *inner) if inner else value.function
        method = summed if isinstance(value, sp.Sum) else integrated
        return method(body, variable, evaluate(low, at), evaluate(high, at), at)
    if isinstance(value, sp.Piecewise):
        return evaluate(next(branch for branch, condition in value.args if is_met(condition, at)), at)
    if isinstance(value, sp.CRootOf):
        real, imaginary = value.eval_rational(n=mp.dps + 5).as_real_imag()
        return evaluate(real + sp.I * imaginary, at)
    raise Undecided(f"There is no numerical method here for {type(value).__name__}.")


def is_met(condition: sp.Basic, at: Values) -> bool:
    if isinstance(condition, sp.And | sp.Or):
        return (all if isinstance(condition, sp.And) else any)(is_met(arg, at) for arg in condition.args)
    if condition.is_Relational:
        return bool(RELATIONS[condition.rel_op](evaluate(condition.lhs, at), evaluate(condition.rhs, at)))
    return bool(condition)


def coefficients(part: sp.Expr, variable: sp.Symbol, at: Values) -> list[mp.mpf]:
    """Empty unless `part` is a polynomial whose coefficients have values."""
    if not part.free_symbols <= {variable, *at} or not part.is_polynomial(variable):
        return []
    return [evaluate(coefficient, at) for coefficient in sp.Poly(part, variable).all_coeffs()]


def integrated(body: sp.Expr, variable: sp.Symbol, low: mp.mpf, high: mp.mpf, at: Values) -> mp.mpf:
    marks = [mp.zero]
    for part in body.atoms(sp.Add):
        match coefficients(part, variable, at):
            case [a, b] if a:
                marks.append(mp.re(-b / a))
            case [a, b, c] if a:
                marks += [mp.re((sign * mp.sqrt(b * b - 4 * a * c) - b) / (2 * a)) for sign in (-1, 0, 1)]
    rates = []
    for wave in body.atoms(sp.sin, sp.cos, sp.exp):
        match coefficients(wave.args[0], variable, at):
            case [rate, _]:
                rates.append(abs(mp.im(rate) if isinstance(wave, sp.exp) else mp.re(rate)))
    frequency = min((rate for rate in rates if rate), default=None)
    return quadrature.integral(lambda x: evaluate(body, {**at, variable: x}), low, high, marks, frequency)


def summed(body: sp.Expr, variable: sp.Symbol, low: mp.mpf, high: mp.mpf, at: Values) -> mp.mpf:
    def term(k: mp.mpf) -> mp.mpf:
        return evaluate(body, {**at, variable: k})

    def converges() -> bool:
        if not all(isinstance(value, mp.mpf) for value in at.values()):
            return False
        known = {name: sp.Rational(int(mp.nint(value * 10**12)), 10**12) for name, value in at.items()}
        known.pop(variable, None)
        return bool(attempt(3, sp.Sum(body.subs(known), (variable, int(low), sp.oo)).is_convergent))

    if low == mp.ninf:
        mirrored = body.subs(variable, -variable)
        if high == mp.inf:
            return summed(mirrored, variable, mp.one, high, at) + summed(body, variable, mp.zero, high, at)
        return summed(mirrored, variable, -high, mp.inf, at)
    if high == mp.inf and mp.isint(low):
        return quadrature.series(term, int(low), converges)
    if not (mp.isint(low) and mp.isint(high) and -1 <= high - low <= MOST_TERMS):
        raise Undecided(f"A sum needs whole bounds in order, and at most {MOST_TERMS} terms.")
    return mp.fsum(term(mp.mpf(k)) for k in range(int(low), int(high) + 1))


@dataclass(frozen=True)
class Measure:
    value: mp.mpf
    error: mp.mpf

    @property
    def is_nonzero(self) -> bool:
        return bool(abs(self.value) > 1000 * self.error)


def needs_quadrature(value: sp.Expr) -> bool:
    return bool(value.has(sp.Integral, sp.Sum))


def measure(value: sp.Expr, point: Point | None = None, digits: int = 20) -> Measure:
    """The value at a higher precision, with its distance from that at `digits` as the error."""
    higher = digits + 10
    if not needs_quadrature(value):
        # A long number, as in 1 + 10^-90, must not be absorbed at both precisions.
        digits += max((max(abs(r.p), r.q).bit_length() for r in value.atoms(sp.Rational)), default=0) // 3
        higher = 2 * digits + 60
    results = []
    for precision in (digits, higher):
        with mp.workdps(precision):
            try:
                results.append(evaluate(value, {v: evaluate(x, {}) for v, x in (point or {}).items()}))
            except (ArithmeticError, ValueError, TypeError, mp.NoConvergence):
                raise Undecided("It has no value at a point that is needed: there may be a pole.") from None
    rough, fine = results
    if not (mp.isfinite(rough) and mp.isfinite(fine)):
        raise Undecided("The value is not finite.")
    error = abs(fine - rough)
    # A true zero shows as noise that shrinks as the precision grows.
    vanishes = abs(fine) <= abs(rough) / 1000 or (not rough and abs(fine) < mp.mpf(10) ** -digits)
    if error > abs(fine) / 10**6 and not vanishes:
        raise Undecided("The value changes with the precision: it may diverge.")
    return Measure(fine, error + abs(fine) * mp.mpf(10) ** (2 - higher))
