"""A decimal inside a claim, as in 0.707*hbar, may be rounded. The claim fails only by more than that explains."""

from collections.abc import Iterator
from decimal import Decimal

import sympy as sp
from building import Builder
from claims import judge, last_place
from evaluation import measure
from outcome import Finding, attempt
from sampling import points
from trees import Call, Number, Tree, is_list, items, walk


def has_decimal(tree: Tree) -> bool:
    return any(isinstance(node, Number) and not node.text.isdigit() for node in walk(tree))


def has_inner_decimal(claim: Tree | None) -> bool:
    """A decimal that stands alone, or alone in a list, is rounded where it is judged."""
    if claim is not None and is_list(claim):
        return any(has_inner_decimal(member) for member in items(claim))
    return claim is not None and last_place(claim) is None and has_decimal(claim)


def doubted(finding: Finding) -> Finding:
    advice = "A decimal in the claim may be rounded: write a fraction, or claim one decimal alone."
    return Finding("unknown", finding.exact, f"{finding.note} {advice}".strip())


def nudged(tree: Tree) -> Iterator[Tree]:
    """The tree with each decimal in turn moved up, and down, by half of its last digit."""
    if isinstance(tree, Call):
        for at, arg in enumerate(tree.args):
            for moved in nudged(arg):
                yield Call(tree.head, (*tree.args[:at], moved, *tree.args[at + 1 :]))
    elif (place := last_place(tree)) is not None:
        half = Number(str(Decimal(5).scaleb(place - 1)))
        yield Call("add", (tree, half))
        yield Call("add", (tree, Call("neg", (half,))))


def is_beyond_rounding(value: sp.Expr, claim: Tree, builder: Builder) -> bool:
    claimed = builder.scalar(claim)
    shifts = [builder.scalar(moved) - claimed for moved in nudged(claim)]
    for point in points(sp.Tuple(value, claimed, *shifts).free_symbols, 0):
        # Both directions are added, which leaves room for a claim that is not linear in its decimals.
        slack = sum(abs(each.value) + each.error for each in (measure(shift, point) for shift in shifts))
        gap = measure(value - claimed, point)
        if abs(gap.value) - gap.error > slack:
            return True
    return False


def judge_scalar(value: sp.Expr, claim: Tree, builder: Builder) -> Finding:
    finding = judge(value, claim, builder.scalar(claim))
    builder.scope.rounding_weighed = True
    read_exactly = has_decimal(claim) and (last_place(claim) is None or value.free_symbols)
    if finding.verdict != "fails" or not read_exactly:
        return finding
    return finding if attempt(3, lambda: is_beyond_rounding(value, claim, builder)) else doubted(finding)
