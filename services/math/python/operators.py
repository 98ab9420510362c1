"""Refuses what looks like operators, since SymPy would let them commute and give a wrong answer."""

import re
from collections import Counter
from itertools import combinations

from outcome import Invalid
from scope import Scope
from trees import Call, Input, Name, Tree, walk

ADVICE = "Use the tool operator (or fock, for number states), or matrix or state for finite matrices."
MARKED = re.compile(r"\w+_?hat(_\w+)?|hat_\w+|[a-z](_?\d+)?_?dag(ger)?(_?\w+)?|sigma_?([xyz]|plus|minus)\w*")
POSITION = re.compile(r"([xyzqrXYZQ])_?(\d*)")
MOMENTUM = re.compile(r"[pP]_?([xyzr]?)_?(\d*)")
ANGULAR = re.compile(r"([LSJ])_?(\d*)_?([xyz]|plus|minus|p|m)_?(\d*)")


def conjugates(first: str, second: str) -> bool:
    position, momentum = POSITION.fullmatch(first), MOMENTUM.fullmatch(second)
    if position and momentum:
        return momentum[1] in ("", position[1].lower()) and position[2] == momentum[2]
    if left := ANGULAR.fullmatch(first):
        if right := ANGULAR.fullmatch(second):
            return left[1] == right[1] or "J" in (left[1], right[1])
        return left[1] != "S" and bool(momentum or second in ("x", "y", "z"))
    ladder = first.endswith("_plus") and second == first.replace("_plus", "_minus")
    return ladder or (first, second) == ("xp", "px")


def factors(tree: Tree) -> list[str]:
    match tree:
        case Name(text):
            return [text]
        case Call("mul", args):
            return [name for arg in args for name in factors(arg)]
        case Call("neg" | "pow", args):
            return factors(args[0]) if args else []
    return []


def reordered(tree: Tree) -> set[str]:
    """The names in terms of one sum that differ only in the order of their factors, as H*x - x*H."""
    if not isinstance(tree, Call) or tree.head != "add":
        return set()
    terms = [term.args[0] if isinstance(term, Call) and term.head == "neg" else term for term in tree.args]
    products = [term for term in terms[:50] if isinstance(term, Call) and term.head == "mul"]
    return {
        name
        for a, b in combinations(products, 2)
        if factors(a) != factors(b) and Counter(a.args) == Counter(b.args)
        for name in factors(a)
    }


def reordered_in_claim(given: Input) -> set[str]:
    """The same across the two sides, as H*x against x*H."""
    sides = [given.optional("expression"), given.optional("claim")]
    sums = [side.args if isinstance(side, Call) and side.head == "add" else (side,) for side in sides if side]
    return reordered(Call("add", tuple(term for terms in sums for term in terms[:25])))


def refuse_operators(given: Input, scope: Scope, known: frozenset[str]) -> None:
    def is_number(name: str) -> bool:
        return scope.declares(name) or Name(name) in [given.optional("variable"), *given.trees("unknowns")]

    nodes = [node for tree in given.every_tree() for node in walk(tree)]
    names = sorted({node.text for node in nodes if isinstance(node, Name)} - known)
    if len(names) > 100:
        raise Invalid("There are more than 100 names. Split the problem.")
    for name in names:
        if MARKED.fullmatch(name) and not scope.declares(name):
            raise Invalid(
                f"{name} looks like an operator, and names here commute. {ADVICE} "
                f'If it is a number, say so: "assume": {{"{name}": "real"}}.'
            )
    orders = {pair for node in nodes for pair in combinations(factors(node)[:50], 2)}
    turned = {name for node in nodes for name in reordered(node)} - {"i", "pi", "hbar"}
    across = reordered_in_claim(given) - {"i", "pi", "hbar"}
    for a, b in combinations(names, 2):
        # Whoever writes both A*B and B*A takes them to differ.
        capitals = a[0].isupper() + b[0].isupper()
        suspect = capitals == 2 or {a, b} <= turned or (capitals == 1 and {a, b} <= across)
        swapped = suspect and {(a, b), (b, a)} <= orders
        if (swapped or conjugates(a, b) or conjugates(b, a)) and not (is_number(a) and is_number(b)):
            raise Invalid(
                f"{a} and {b} look like operators, and names here commute. {ADVICE} "
                f'If they are numbers, say so: "assume": {{"{a}": "real", "{b}": "real"}}.'
            )
