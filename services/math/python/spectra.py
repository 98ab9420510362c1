"""Eigenvalues of exact matrices, and the properties that rest on them."""

from functools import partial

import sympy as sp
from comparison import equal, positive, tidy
from evaluation import measure
from mpmath import mp
from outcome import Finding, Invalid, Undecided, all_of, attempt
from printing import brief, show


def square(matrix: sp.Matrix) -> sp.Matrix:
    if not matrix.is_square:
        raise Invalid(f"A square matrix is needed here, not one of {matrix.rows} by {matrix.cols}.")
    return matrix


def because(finding: Finding, reason: str) -> Finding:
    return Finding("fails", finding.exact, reason) if finding.verdict == "fails" else finding


def same_entries(left: sp.Matrix, right: sp.Matrix, what: str) -> Finding:
    findings = []
    for index, (a, b) in enumerate(zip(left, right, strict=True)):
        finding = equal(a, b)
        if finding.verdict == "fails":
            row, column = divmod(index, left.cols)
            note = f"{what}: in row {row + 1}, column {column + 1}, {brief(tidy(a))} is not {brief(tidy(b))}."
            return Finding("fails", finding.exact, f"{note} {finding.note}" if (a - b).free_symbols else note)
        findings.append(finding)
    return all_of(findings)


def characteristic(matrix: sp.Matrix) -> sp.Poly:
    expanded = square(matrix).applyfunc(sp.expand)
    try:
        coefficients = expanded.charpoly().all_coeffs()
    except TypeError:
        # SymPy sorts the factors that blocks give, and cannot if they hold functions.
        names = {entry: sp.Dummy() for entry in expanded if not entry.is_Rational}
        general = expanded.applyfunc(lambda entry: names.get(entry, entry)).charpoly().all_coeffs()
        coefficients = [value.xreplace({name: entry for entry, name in names.items()}) for value in general]
    return sp.Poly([tidy(coefficient) for coefficient in coefficients], sp.Dummy())


def polynomial_roots(polynomial: sp.Poly) -> list[sp.Expr] | None:
    """All of them, each as often as it repeats, or None."""
    rational = all(coefficient.is_Rational for coefficient in polynomial.all_coeffs())
    found = attempt(
        4, partial(sp.roots, polynomial, multiple=True, cubics=not rational, quartics=not rational)
    )
    if found is not None and len(found) == polynomial.degree():
        return [tidy(root) for root in found]
    return attempt(4, polynomial.all_roots) if rational else None


def in_order(values: list[sp.Expr]) -> list[sp.Expr]:
    def place(value: sp.Expr) -> tuple[float, float]:
        number = measure(value).value
        return float(mp.re(number)), float(mp.im(number))

    return attempt(2, lambda: sorted(values, key=place)) or sorted(values, key=show)


def eigenvalues(matrix: sp.Matrix) -> list[sp.Expr]:
    found = polynomial_roots(characteristic(matrix))
    if found is None:
        raise Undecided("The eigenvalues have no closed form that could be found. Try rational entries.")
    return in_order(found)


def is_hermitian(matrix: sp.Matrix) -> Finding:
    return same_entries(square(matrix), matrix.H, "It is not its own adjoint")


def is_unitary(matrix: sp.Matrix) -> Finding:
    return same_entries(square(matrix).H * matrix, sp.eye(matrix.rows), "dag(M)*M is not the identity")


def is_positive(matrix: sp.Matrix) -> Finding:
    """Real eigenvalues are none of them negative just when the characteristic polynomial alternates in sign."""
    hermitian = is_hermitian(matrix)
    if hermitian.verdict != "holds":
        return hermitian
    coefficients = characteristic(matrix).all_coeffs()
    signs = all_of([positive((-1) ** k * value, strict=False) for k, value in enumerate(coefficients)])
    if signs.verdict != "fails":
        return all_of([hermitian, signs])
    lowest = None if matrix.free_symbols else attempt(2, lambda: eigenvalues(matrix)[0])
    detail = f": {brief(lowest)}." if lowest is not None else f". {signs.note}"
    return because(signs, f"An eigenvalue is negative{detail}")


def is_density(matrix: sp.Matrix) -> Finding:
    trace = square(matrix).trace()
    unit = because(equal(trace, sp.Integer(1)), f"The trace is {brief(tidy(trace))}, not 1.")
    return unit if unit.verdict == "fails" else all_of([unit, is_positive(matrix)])
