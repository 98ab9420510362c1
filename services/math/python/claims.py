"""What a claim says. A decimal says that the value rounds to it, and anything else that it is equal."""

from decimal import Decimal

import sympy as sp
from comparison import equal, proves_zero
from evaluation import Measure, evaluate, measure
from mpmath import mp
from outcome import Finding, Invalid, all_of
from trees import Call, Name, Number, Tree, walk

# Fewer digits than this are too little evidence that two numbers are equal.
CONVINCING = 12


def last_place(claim: Tree) -> int | None:
    """The power of ten of a decimal's last digit. None for any other claim."""
    match claim:
        case Call("neg", (inner,)):
            return last_place(inner)
        case Call("mul", (Number() as digits, Call("pow", (Number("10"), exponent)))):
            place = last_place(digits)
            match exponent:
                case Number(text) if place is not None and text.isdigit():
                    return place + int(text)
                case Call("neg", (Number(text),)) if place is not None and text.isdigit():
                    return place - int(text)
        case Number(text) if not text.isdigit():
            return int(Decimal(text).as_tuple().exponent)
    return None


def digits_for(claim: Tree | None, least: int) -> int:
    """Enough to decide the claim's last digit."""
    written = [len(node.text) for node in walk(claim) if isinstance(node, Number)] if claim else []
    return min(max([least, *written]) + 5, 300)


def against(found: Measure, claim: Tree, claimed: sp.Expr) -> Finding:
    if claimed.free_symbols or not claimed.is_finite and claimed.has(sp.oo, -sp.oo):
        return Finding("unknown", False, "A numerical value can only be compared with a finite number.")
    place = last_place(claim)
    with mp.workdps(400):
        gap = abs(found.value - evaluate(claimed, {}))
        if place is None:
            if gap > 10 * found.error + abs(found.value) * mp.eps * 100:
                return Finding(
                    "fails", False, f"It is off by {mp.nstr(gap, 3)}. Only a decimal claim is rounded."
                )
            if found.error > (abs(found.value) if claimed else 1) / 10**CONVINCING:
                return Finding("unknown", False, "Too few digits are known to tell. Claim a decimal.")
            return Finding(
                "holds", False, "It equals the claim to every digit computed, which is not a proof."
            )
        half = mp.mpf(10) ** place / 2
        if gap + found.error < half * (1 - mp.mpf(10) ** -90):
            return Finding("holds", False, "The value rounds to the digits claimed.")
        if gap - found.error > half * (1 + mp.mpf(10) ** -90):
            return Finding("fails", False, f"It does not round to the claim: it is off by {mp.nstr(gap, 3)}.")
    return Finding("unknown", False, "The last digit claimed is a tie, or is finer than the error.")


def judge(value: sp.Expr, claim: Tree, claimed: sp.Expr) -> Finding:
    if last_place(claim) is None or value.free_symbols or value in (sp.oo, -sp.oo):
        return equal(value, claimed)
    if value.is_Rational and proves_zero(value - claimed):
        return Finding("holds")
    return against(measure(value, digits=digits_for(claim, 15)), claim, claimed)


def judge_truth(truth: Finding, claim: Tree) -> Finding:
    if not isinstance(claim, Name) or claim.text.lower() not in ("true", "false"):
        raise Invalid('This gives true or false, so the claim must be "true" or "false".')
    if claim.text.lower() == "true" or truth.verdict == "unknown":
        return truth
    return Finding("fails" if truth.verdict == "holds" else "holds", truth.exact, truth.note)


def pair_off(table: list[list[Finding]]) -> Finding:
    """Whether two collections of one size are the same, given each member against each of the other."""

    def matching(allowed: tuple[str, ...]) -> list[Finding] | None:
        owners: dict[int, int] = {}

        def place(row: int, tried: set[int]) -> bool:
            for column, finding in enumerate(table[row]):
                if finding.verdict in allowed and column not in tried:
                    tried.add(column)
                    if column not in owners or place(owners[column], tried):
                        owners[column] = row
                        return True
            return False

        whole = all(place(row, set()) for row in range(len(table)))
        return [table[row][column] for column, row in owners.items()] if whole else None

    for allowed in (("holds",), ("holds", "unknown")):
        if (pairs := matching(allowed)) is not None:
            return all_of(pairs)
    exact = all(finding.exact for row in table for finding in row if finding.verdict == "fails")
    return Finding("fails", exact, "The claim does not list the same values.")


def decimal(found: Measure, digits: int) -> str:
    """Only the digits that the error leaves standing."""

    def part(value: mp.mpf) -> str:
        if abs(value) <= found.error:
            return "0"
        known = int(mp.log10(abs(value) / found.error)) if found.error else digits
        return (
            str(mp.nstr(value, max(1, min(digits, known)), strip_zeros=False)).replace("e+", "e").rstrip(".")
        )

    with mp.workdps(400):
        real, imaginary = part(mp.re(found.value)), part(mp.im(found.value))
    return real if imaginary == "0" else f"{real} + {imaginary}*i".replace("+ -", "- ")
