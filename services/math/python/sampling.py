"""Points that respect the assumptions. They are the same on every call."""

import random

import sympy as sp
from printing import show

type Point = dict[sp.Symbol, sp.Expr]

R = sp.Rational
POSITIVE = [R(7, 10), R(13, 10), R(3, 7), R(19, 11), R(16, 7), R(9, 11), R(37, 12)]
WHOLE = [R(n) for n in (1, 2, 3, 4, 5, 6)]
SIGNED = [-value for value in POSITIVE + WHOLE] + [R(0), R(23, 3), R(-23, 3), R(1, 50), R(11), R(101, 2)]
COMPLEX = [R(a, 7) + sp.I * R(b, 5) for a, b in ((3, 4), (-9, 2), (-4, -7), (8, -3), (2, 23))]


def allows(variable: sp.Symbol, value: sp.Expr) -> bool:
    return all(getattr(value, f"is_{fact}") == truth for fact, truth in variable.assumptions0.items())


def points(variables: set[sp.Symbol], count: int) -> list[Point]:
    """Positive ones come first where they may be, then real ones, then complex."""
    chance = random.Random(1)
    ordered = sorted(variables, key=show)
    found: list[Point] = []
    # Many a formula is right only on one side of 1, or only for one order of two parameters.
    for pool in (sorted(POSITIVE), sorted(POSITIVE, reverse=True)):
        turned = [[*pool[k:], *pool[:k], *WHOLE[k % 3 + len(found) :], *SIGNED] for k in range(len(ordered))]
        first = {v: next((x for x in turned[k] if allows(v, x)), R(0)) for k, v in enumerate(ordered)}
        if first not in found:
            found.append(first)
    for index in range(count):
        pools = [
            [POSITIVE, WHOLE, SIGNED],
            [SIGNED + POSITIVE[:4] + WHOLE[:3]],
            [COMPLEX, SIGNED + POSITIVE + WHOLE],
        ]
        point: Point = {}
        for variable in ordered:
            options = ([v for v in pool if allows(variable, v)] for pool in pools[3 * index // count])
            point[variable] = chance.choice(next((some for some in options if some), [R(0)]))
        if point not in found:
            found.append(point)
    # Formulas in whole numbers tend to break at the smallest ones, and where two are equal.
    for small in (R(0), R(1), R(2)):
        point = {v: small if v.is_integer and allows(v, small) else found[0][v] for v in ordered}
        if point not in found:
            found.append(point)
    return found


def describe(point: Point) -> str:
    return ", ".join(f"{show(variable)} = {show(value)}" for variable, value in point.items())
