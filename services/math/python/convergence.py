"""The tool converge: what a truncated series or matrix tends to as it grows."""

import sympy as sp
from building import Builder
from claims import against, decimal, digits_for
from evaluation import Measure, evaluate, measure
from mpmath import mp
from outcome import Answer, Invalid, Undecided, all_of
from scalars import require_values
from trees import Input, Tree, items

LARGEST_MATRIX = 80


def sizes_up_to(size: int) -> list[int]:
    return [size // 4, size // 2, size]


def settled(values: list[mp.mpf], noise: mp.mpf) -> Measure:
    """If each doubling shrinks the change by a quarter or more, at most three times the last one is left."""
    first, last = abs(values[1] - values[0]), abs(values[2] - values[1])
    if last > max(0.75 * first, noise):
        raise Undecided("The values do not settle as the size grows. Try a larger size.")
    return Measure(values[2], 3 * last + noise)


def series(term: Tree, given: Input, builder: Builder) -> Answer:
    start, claim = given.integer("from", 0), given.optional("claim")
    with builder.scope.binding("n", {"integer": True}) as n:
        body = builder.scalar(term)
    require_values(body, n)
    sizes = sizes_up_to(given.integer("size", 40))
    try:
        sums = [measure(sp.Sum(body, (n, start, start + size - 1))) for size in sizes]
    except Undecided:
        raise Undecided(f"A term has no finite value. Should from be above {start}?") from None
    shown = ", ".join(
        f"{decimal(total, 12)} with {size} terms" for total, size in zip(sums, sizes, strict=True)
    )
    builder.scope.note(f"The partial sums are {shown}.")
    found = measure(sp.Sum(body, (n, start, sp.oo)), digits=digits_for(claim, 12))
    builder.scope.note(f"The last is {mp.nstr(abs(found.value - sums[2].value), 2)} from the whole sum.")
    return Answer(decimal(found, 12), against(found, claim, builder.scalar(claim)) if claim else None)


def is_gate(factor: sp.Expr) -> bool:
    """Such as delta(m, n) or 1 - delta(m, n)."""
    return all(
        isinstance(part, sp.KroneckerDelta) or part.is_Number
        for term in sp.Add.make_args(factor)
        for part in sp.Mul.make_args(term)
    )


def hermitian_matrix(body: sp.Expr, m: sp.Symbol, n: sp.Symbol, indices: range) -> mp.matrix:
    # A term is skipped where its delta is 0, as its other factors may have a pole there.
    terms = [(t, [f for f in sp.Mul.make_args(t) if is_gate(f)]) for t in sp.Add.make_args(body)]

    def element(row: int, column: int) -> mp.mpf:
        at = {m: mp.mpf(row), n: mp.mpf(column)}
        try:
            return mp.fsum(evaluate(term, at) for term, gates in terms if all(evaluate(g, at) for g in gates))
        except (ArithmeticError, ValueError):
            raise Invalid(
                f"The element has no value at m = {row}, n = {column}. Check from, or use delta(m,n)."
            ) from None

    matrix = mp.matrix([[element(row, column) for column in indices] for row in indices])
    if mp.mnorm(matrix - matrix.H, 1) > mp.mnorm(matrix, 1) * mp.sqrt(mp.eps):
        raise Invalid("The matrix is not Hermitian. Swapping m and n must give the conjugate element.")
    return matrix


def levels(element: Tree, given: Input, builder: Builder) -> Answer:
    start, claim, sizes = (
        given.integer("from", 0),
        given.optional("claim"),
        sizes_up_to(given.integer("size", 40)),
    )
    count = given.integer("levels", len(items(claim)) if claim else 1)
    if sizes[2] > LARGEST_MATRIX or not 1 <= count <= sizes[0] or (claim and len(items(claim)) > count):
        raise Invalid(
            f"Keep size within {LARGEST_MATRIX}, levels within a quarter of it, and the claim within levels."
        )
    with (
        builder.scope.binding("m", {"integer": True}) as m,
        builder.scope.binding("n", {"integer": True}) as n,
    ):
        body = builder.scalar(element)
    require_values(body, m, n)
    with mp.workdps(30):
        matrix = hermitian_matrix(body, m, n, range(start, start + sizes[2]))
        spectra = [sorted(mp.eigh(matrix[:size, :size], eigvals_only=True))[:count] for size in sizes]
        for size, spectrum in zip(sizes, spectra, strict=True):
            builder.scope.note(f"Size {size}: {', '.join(mp.nstr(level, 12) for level in spectrum)}.")
        noise = mp.mnorm(matrix, 1) / 10**24
        found = [settled([spectrum[k] for spectrum in spectra], noise) for k in range(count)]
    error = mp.nstr(max(level.error for level in found), 2)
    builder.scope.note(
        f"The error is about {error}, judged by the last change. That is no proof of convergence."
    )
    finding = (
        all_of([against(f, t, builder.scalar(t)) for f, t in zip(found, items(claim), strict=False)])
        if claim
        else None
    )
    return Answer(f"[{', '.join(decimal(level, 12) for level in found)}]", finding)


def converge(given: Input, builder: Builder) -> Answer:
    builder.scope.exact = False
    term, element = given.optional("term"), given.optional("element")
    if term and not element:
        return series(term, given, builder)
    if element and not term:
        return levels(element, given, builder)
    raise Invalid("Give either term, for a series, or element, for a matrix.")
