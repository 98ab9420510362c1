"""The tool match: joins the pieces of a wave function."""

import sympy as sp
from building import Builder
from comparison import equal, tidy
from matrices import conclude_truth
from outcome import Answer, Finding, Invalid, Undecided, all_of
from printing import brief, show
from scalars import conclude
from solving import conclude_solutions, read_unknowns, solutions
from spectra import because
from trees import Input, name_of


def conditions(given: Input, builder: Builder) -> list[tuple[str, sp.Expr]]:
    """Each is zero if the pieces match, and comes with a name for its failure."""
    places = [builder.scalar(tree) for tree in given.trees("at")]
    jumps = [builder.scalar(tree) for tree in given.trees("jumps")] or [sp.Integer(0)] * len(places)
    with builder.scope.binding(name_of(given.tree("variable")), {"real": True}) as x:
        pieces = [builder.scalar(tree) for tree in given.trees("pieces")]
    if not len(pieces) - 1 == len(places) == len(jumps):
        raise Invalid("Give one point in at, and one entry in any jumps, between each two pieces.")
    if any(
        piece.has(sp.Abs, sp.sign, sp.Heaviside) and piece.diff(x).has(sp.sign, sp.DiracDelta)
        for piece in pieces
    ):
        raise Invalid("Write each piece without abs, sign or step, as it is on its own side.")
    found = []
    for left, right, place, jump in zip(pieces, pieces[1:], places, jumps, strict=False):
        where = f"at {brief(place)}"
        if jump == sp.oo:
            found += [(f"The value {where} is not 0 but", side.subs(x, place)) for side in (left, right)]
            continue
        found.append((f"The value {where} jumps by", (right - left).subs(x, place)))
        found.append((f"The slope {where} is off by", ((right - left).diff(x) - jump * left).subs(x, place)))
    if any(value.has(sp.nan, sp.zoo, sp.oo, -sp.oo) for _, value in found):
        raise Undecided("A piece has no finite value or slope at a point where it is joined.")
    return [(name, value) for name, value in found if value != 0]


def quantisation(system: sp.Matrix, given: Input, builder: Builder) -> Answer:
    determinant, claim = tidy(system.det()), given.optional("claim")
    builder.scope.note(
        "The coefficients can be other than 0 only where this determinant is 0. Give it to roots."
    )
    if claim is None:
        return Answer(show(determinant))
    ratio = tidy(determinant / builder.scalar(claim))
    if ratio.is_zero is False and ratio.is_finite:
        return Answer(
            show(determinant), Finding("holds", note="The claim is zero just where the determinant is.")
        )
    return Answer(
        show(determinant), Finding("unknown", note=f"The determinant is {brief(ratio)} times the claim.")
    )


def match(given: Input, builder: Builder) -> Answer:
    named, unknowns = conditions(given, builder), read_unknowns(given, builder)
    equations, find = [value for _, value in named], given.optional("find")
    if not unknowns:
        if find:
            raise Invalid("find needs unknowns to solve for.")
        findings = [
            because(equal(value, sp.Integer(0)), f"{name} {brief(tidy(value))}.") for name, value in named
        ]
        return conclude_truth(all_of(findings), given, builder)
    if not equations:
        raise Undecided("The pieces match whatever the unknowns are.")
    system = sp.Matrix(equations).jacobian(unknowns)
    homogeneous = not system.has(*unknowns) and all(
        e.subs(dict.fromkeys(unknowns, 0)) == 0 for e in equations
    )
    if homogeneous and system.is_square and find is None:
        return quantisation(system, given, builder)
    if find is None:
        return conclude_solutions(equations, unknowns, given, builder)
    found = solutions(equations, unknowns, builder.scope)
    if homogeneous or len(found.rows) != 1 or not found.complete:
        raise Undecided(
            "find needs exactly one solution. Fix one amplitude at 1, or leave find out to see them."
        )
    at, wanted = dict(zip(unknowns, found.rows[0], strict=True)), builder.scalar(find)
    moduli = {m: sp.sqrt(modulus_squared(m.args[0].xreplace(at))) for m in wanted.atoms(sp.Abs)}
    return conclude(wanted.xreplace(moduli).xreplace(at), given, builder)


def modulus_squared(value: sp.Expr) -> sp.Expr:
    top, bottom = (
        sp.expand(sp.expand(part * sp.conjugate(part)).rewrite(sp.cos))
        for part in sp.fraction(sp.together(value))
    )
    return top / bottom
