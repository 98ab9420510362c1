"""What the names of one call stand for, and what the call has to report."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

import sympy as sp
from outcome import Invalid
from trees import Input, Tree, read_tree

WORDS = {
    **{word: {word: True} for word in ("real", "positive", "negative", "nonnegative", "nonpositive")},
    **{word: {word: True} for word in ("integer", "even", "odd", "complex")},
    "number": {"complex": True},
    # SymPy's own `nonzero` would also say that it is real.
    "nonzero": {"zero": False},
}
CONSTANTS = {"i": sp.I, "pi": sp.pi, "oo": sp.oo}


class Unstated(sp.Symbol):  # type: ignore[misc]
    """A name of which nothing was assumed. It may be complex, but was more likely meant to be real, or positive."""


def symbol(name: str, facts: dict[str, bool]) -> sp.Symbol:
    """SymPy sees a name only in hexadecimal, so no text of the caller's can reach code that it generates."""
    return (sp.Symbol if facts else Unstated)(f"v{name.encode().hex()}", **{"complex": True, **facts})


def written(variable: sp.Symbol) -> str:
    return (
        bytes.fromhex(variable.name[1:]).decode() if re.fullmatch("v([0-9a-f]{2})+", variable.name) else "_"
    )


def spelled(key: str) -> str:
    """Keys do not pass through the parser, so Greek letters get their names here."""

    def letter(found: re.Match[str]) -> str:
        *_, case, _, name = unicodedata.name(found[0]).replace("LAMDA", "LAMBDA").split()
        return name.capitalize() if case == "CAPITAL" else name.lower()

    marked = re.sub("_?([₀-₉]+)", r"_\1", re.sub("^([Δσ])(?=[A-Za-z])", r"\1_", key.strip()))
    return re.sub("[Α-ΡΣ-Ωα-ρσ-ω]", letter, unicodedata.normalize("NFKC", marked).replace("ħ", "hbar"))


def read_facts(name: str, text: str) -> dict[str, bool]:
    facts: dict[str, bool] = {}
    for word in re.split(r"[\s,]+", text.strip().lower().replace("non-", "non")):
        if word not in WORDS:
            raise Invalid(
                f'Cannot assume "{text}" of {name}. Use words from: {", ".join(WORDS)}. '
                'For V > E, define V as "E + d" and assume that d is positive.'
            )
        facts |= WORDS[word]
    try:
        symbol(name, facts)
    except ValueError:
        raise Invalid(f'No number is "{text}". Change what is assumed of {name}.') from None
    return facts


class Scope:
    def __init__(self, given: Input) -> None:
        assumed = {spelled(key): str(text) for key, text in given.record("assume").items()}
        self.facts = {name: read_facts(name, text) for name, text in assumed.items()}
        self.definitions: dict[str, Tree] = {
            spelled(key): read_tree(tree) for key, tree in given.record("define").items()
        }
        for name in [*self.facts, *self.definitions]:
            if name in CONSTANTS or not re.fullmatch(r"\w+'*", name):
                raise Invalid(
                    f'"{name}" cannot be assumed or defined. Give one name, other than i, pi and oo.'
                )
        self.bound: dict[str, sp.Symbol] = {}
        # SymPy cancels x/x on sight, so what was divided by is kept here.
        self.divisors: list[sp.Expr] = []
        self.notes: list[str] = []
        self.exact = True
        # Whether the verdict already allows for the rounding of decimals inside the claim.
        self.rounding_weighed = False

    def note(self, text: str) -> None:
        if text and text not in self.notes:
            self.notes.append(text)

    def declares(self, name: str) -> bool:
        return name in self.facts or name in self.definitions

    def scalar(self, name: str) -> sp.Expr:
        if name in self.bound:
            return self.bound[name]
        if name in CONSTANTS:
            return CONSTANTS[name]
        if name == "e" and name not in self.facts:
            self.note("e is Euler's number, unless it is in assume.")
            return sp.E
        return symbol(name, self.facts.get(name, {"positive": True} if name == "hbar" else {}))

    @contextmanager
    def binding(self, name: str, facts: dict[str, bool]) -> Iterator[sp.Symbol]:
        """Inside, `name` is a variable of which only `facts` are known."""
        outer = self.bound
        self.bound = {**outer, name: symbol(name, facts)}
        try:
            yield self.bound[name]
        finally:
            self.bound = outer

    def unknown(self, name: str) -> sp.Symbol:
        variable = self.scalar(name)
        if name in self.definitions or not variable.is_Symbol:
            raise Invalid(f"{name} has a value, so it cannot be a variable. Use another name.")
        return variable
