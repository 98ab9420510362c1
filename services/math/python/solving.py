"""The tool solve. A claim holds only if the solutions found are known to be all that there are."""

from dataclasses import dataclass
from itertools import islice

import sympy as sp
from building import Builder
from claims import judge, last_place, pair_off
from comparison import equal, positive, proves_zero, tidy
from outcome import Answer, Finding, Invalid, Undecided, all_of, attempt
from printing import brief, show
from scope import Scope
from spectra import in_order, polynomial_roots
from trees import Input, Name, Tree, is_list, items, name_of

type Row = tuple[sp.Expr, ...]

# The other facts that can be assumed follow from these.
DECLARED = ("real", "positive", "negative", "integer", "even", "odd", "zero")


@dataclass(frozen=True)
class Solutions:
    rows: list[Row]
    complete: bool


def candidates(equations: list[sp.Expr], unknowns: list[sp.Symbol], real: bool) -> Solutions:
    """When complete, every solution is among them, though not each need be one."""
    tops = [sp.numer(sp.together(equation)) for equation in equations]
    if all(top.is_polynomial(*unknowns) for top in tops):
        polynomials = [sp.Poly(top, *unknowns) for top in tops]
        if all(polynomial.total_degree() <= 1 for polynomial in polynomials):
            return Solutions(
                [tuple(row) for row in sp.linsolve([sp.expand(t) for t in tops], unknowns)], True
            )
        if len(unknowns) == 1 and (first := next(p for p in polynomials if not p.is_zero)):
            if (roots := polynomial_roots(first)) is not None:
                return Solutions([(root,) for root in in_order(roots)], True)
        elif (rows := attempt(5, lambda: sp.solve_poly_system(tops, *unknowns, strict=True))) is not None:
            return Solutions(rows, True)
    elif len(unknowns) == len(equations) == 1:
        found = attempt(4, lambda: sp.solveset(equations[0], unknowns[0], sp.Reals if real else sp.Complexes))
        if isinstance(found, sp.Intersection) and len(found.args) == 2 and sp.Reals in found.args:
            found = next(part for part in found.args if part != sp.Reals)
        if isinstance(found, sp.FiniteSet) or found is sp.EmptySet:
            return Solutions([(root,) for root in in_order(list(found))], True)
        if found is not None and (families := found.atoms(sp.ImageSet)):
            members = [member for family in sorted(families, key=show) for member in islice(family, 3)]
            return Solutions([(member,) for member in in_order(members)], False)
    some = attempt(4, lambda: sp.solve(equations, unknowns, dict=True)) or []
    return Solutions([tuple(row.get(unknown, unknown) for unknown in unknowns) for row in some], False)


def admits(unknown: sp.Symbol, value: sp.Expr) -> bool | None:
    """None if it depends on the parameters, or could not be told."""
    answers = [
        getattr(value, f"is_{fact}") == truth if getattr(value, f"is_{fact}") is not None else None
        for fact, truth in unknown.assumptions0.items()
        if fact in DECLARED
    ]
    if False in answers:
        return False
    if None not in answers:
        return True
    if not value.free_symbols and not unknown.is_integer and unknown.is_real:
        real = equal(sp.im(value), sp.Integer(0)).verdict
        if real == "fails":
            return False
        if real == "holds" and unknown.is_nonnegative is None:
            return True
        if real == "holds" and unknown.is_nonnegative:
            return {"holds": True, "fails": False}.get(positive(value, bool(unknown.is_positive)).verdict)
    return None


def satisfies(equations: list[sp.Expr], unknowns: list[sp.Symbol], row: Row, scope: Scope) -> Finding:
    at = dict(zip(unknowns, row, strict=True))
    allowed = [admits(unknown, value) for unknown, value in at.items()]
    residues = [equation.subs(at, simultaneous=True) for equation in equations]
    if False in allowed or any(residue.has(sp.nan, sp.zoo) for residue in residues):
        return Finding("fails")
    if any(proves_zero(d.subs(at, simultaneous=True)) for d in scope.divisors if d.has(*unknowns)):
        return Finding("fails")
    checked = all_of([equal(residue, sp.Integer(0)) for residue in residues])
    if checked.verdict == "fails" and any(residue.free_symbols for residue in residues):
        return Finding("unknown", checked.exact, f"{brief(list(row))} is a solution for some values at most.")
    if checked.verdict == "holds" and None in allowed:
        return Finding("unknown", note=f"{brief(list(row))} may or may not meet the assumptions.")
    return checked


def solutions(equations: list[sp.Expr], unknowns: list[sp.Symbol], scope: Scope) -> Solutions:
    # SymPy drops solutions that it cannot place, so it is told no more than that an unknown is real.
    real = len(unknowns) == 1 and bool(unknowns[0].is_real)
    bare = [
        sp.Dummy(real=True) if real and not all(e.is_rational_function(u) for e in equations) else sp.Dummy()
        for u in unknowns
    ]
    found = candidates([e.xreplace(dict(zip(unknowns, bare, strict=True))) for e in equations], bare, real)
    back = dict(zip(bare, unknowns, strict=True))
    rows, complete = [], found.complete
    for row in dict.fromkeys(tuple(tidy(value.xreplace(back)) for value in row) for row in found.rows):
        finding = satisfies(equations, unknowns, row, scope)
        scope.exact &= finding.exact or finding.verdict == "fails"
        if finding.verdict == "unknown":
            scope.note(finding.note)
            complete = False
        if finding.verdict != "fails":
            rows.append(row)
    if any(value.has(*unknowns) for row in rows for value in row):
        scope.note("An unknown that appears in a solution is free.")
        complete = False
    elif not complete:
        scope.note("There may be other solutions. The tool roots finds those in an interval.")
    if set().union(*(equation.free_symbols for equation in equations)) - set(unknowns):
        scope.note("This is for general values of the other names, where no coefficient happens to vanish.")
    return Solutions(rows, complete)


def claimed_rows(claim: Tree, width: int) -> list[list[Tree]]:
    members = [] if claim == Name("none") else items(claim)
    flat = width > 1 and members and not any(is_list(member) for member in members)
    rows = [members] if flat else [items(member) for member in members]
    if any(len(row) != width for row in rows):
        raise Invalid(f"Each solution claimed needs {width} value(s), in the order of the unknowns.")
    return rows


def judge_solutions(
    found: Solutions, equations: list[sp.Expr], unknowns: list[sp.Symbol], claim: Tree, builder: Builder
) -> Finding:
    trees = claimed_rows(claim, len(unknowns))
    claimed = {tuple(builder.scalar(tree) for tree in row): row for row in trees}
    table = [
        [all_of([judge(*part) for part in zip(row, claimed[other], other, strict=True)]) for other in claimed]
        for row in found.rows
    ]
    parametric = any(value.free_symbols for row in [*found.rows, *claimed] for value in row)
    if found.complete and len(found.rows) == len(claimed):
        paired = pair_off(table)
        if paired.verdict == "holds" or not parametric or len(claimed) == 1:
            return paired
    for row, written in claimed.items():
        if all(last_place(tree) is None for tree in written):
            at = dict(zip(unknowns, row, strict=True))
            residues = [equation.subs(at, simultaneous=True) for equation in equations]
            finding = satisfies(equations, unknowns, row, builder.scope)
            if finding.verdict != "fails":
                finding = all_of([equal(residue, sp.Integer(0)) for residue in residues])
            if finding.verdict == "fails":
                return Finding("fails", finding.exact, f"{brief(list(row))} is not a solution.")
    for row, against in zip(found.rows, table, strict=True):
        # With parameters, two lists can be the same set though no two formulas match, as with a and abs(a).
        comparable = not parametric or (found.complete and len(claimed) < len(found.rows))
        missing = comparable and all(finding.verdict == "fails" for finding in against)
        if missing and satisfies(equations, unknowns, row, builder.scope).verdict == "holds":
            exact = all(finding.exact for finding in against)
            return Finding("fails", exact, f"The claim leaves out {brief(list(row))}.")
    stray = any(all(line[k].verdict == "fails" for line in table) for k in range(len(claimed)))
    if stray and found.complete and not parametric:
        return Finding("fails", False, "The claim lists a value that is no solution.")
    return Finding("unknown", note="The claim could not be shown to list all the solutions.")


def read_unknowns(given: Input, builder: Builder) -> list[sp.Symbol]:
    unknowns = [builder.scope.unknown(name_of(tree)) for tree in given.trees("unknowns")]
    if len(set(unknowns)) < len(unknowns):
        raise Invalid("Name each unknown once.")
    return unknowns


def conclude_solutions(
    equations: list[sp.Expr], unknowns: list[sp.Symbol], given: Input, builder: Builder
) -> Answer:
    found, claim = solutions(equations, unknowns, builder.scope), given.optional("claim")
    finding = judge_solutions(found, equations, unknowns, claim, builder) if claim else None
    if not found.rows and not found.complete:
        return Answer(None, finding)
    return Answer(show([row[0] if len(row) == 1 else list(row) for row in found.rows]), finding)


def solve(given: Input, builder: Builder) -> Answer:
    unknowns = read_unknowns(given, builder)
    equations = [builder.scalar(tree) for tree in given.trees("equations")]
    if not any(equation.has(*unknowns) for equation in equations):
        raise Undecided(f"No unknown is left in the equations, which come to {brief(equations)} = 0.")
    return conclude_solutions(equations, unknowns, given, builder)
