"""Turns trees into SymPy scalars, through the constructors named here and in `functions` alone."""

from decimal import Decimal, InvalidOperation

import calculus
import functions
import sympy as sp
from operators import ADVICE
from outcome import Invalid, Undecided
from scope import Scope
from trees import Call, Name, Number, Tree, name_of, walk

NOT_SCALAR = {
    *("dag", "dagger", "adjoint", "comm", "commutator", "acomm", "anticomm", "anticommutator"),
    *("ket", "bra", "braket", "expect", "kron", "trace", "tr", "det", "transpose", "expm", "inv"),
}


def number(text: str) -> sp.Rational:
    try:
        value = Decimal(text)
    except InvalidOperation:
        raise Invalid("A number is malformed. Write it like 12, 0.5 or 1.5e-3.") from None
    if not value.is_finite() or len(text) > 5000 or abs(value.adjusted()) > 5000:
        raise Invalid("That number is too long. Keep it within 5000 digits.")
    return sp.Rational(*value.as_integer_ratio())


class Builder:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        # Whether the outermost integrals and sums are left for mpmath.
        self.numerical = False
        self._expanding: list[str] = []
        self._steps = 0

    def scalar(self, tree: Tree) -> sp.Expr:
        value = self.build(tree)
        if not isinstance(value, sp.Expr) or value.is_Matrix:
            raise Invalid("A number is needed here, not a matrix, a list or a truth value.")
        return value

    def build(self, tree: Tree) -> sp.Expr:
        self._steps += 1
        if self._steps > 100_000:
            raise Invalid("The expression is too large once its definitions are filled in. Split it.")
        match tree:
            case Number(text):
                return number(text)
            case Name(text):
                return self.name(text)
        value = self.call(tree)
        if isinstance(value, sp.Basic) and value.has(sp.nan, sp.zoo):
            raise Undecided("It is undefined: there is a division by zero, a pole, or oo - oo.")
        return value

    def name(self, text: str) -> sp.Expr:
        if text not in self.scope.definitions or text in self.scope.bound:
            return self.scope.scalar(text)
        if text in self._expanding:
            raise Invalid(f"{text} is defined in terms of itself. Use another name for one of them.")
        self._expanding.append(text)
        value = self.build(self.scope.definitions[text])
        self._expanding.pop()
        return value

    def call(self, tree: Call) -> sp.Expr:
        match tree.head, tree.args:
            case (("integrate" | "sum") as head, (body, variable, low, high)):
                return self.accumulate(head, body, name_of(variable), low, high)
            case "diff", (body, variable, *rest) if len(rest) <= 1:
                order = self.scalar(rest[0]) if rest else sp.Integer(1)
                if not order.is_Integer or not 0 <= order <= 50:
                    raise Invalid(
                        "In diff(f, x, n), n is a whole number up to 50. Nest diff for two variables."
                    )
                return self.derivative(body, name_of(variable), order)
            case "limit", (body, variable, target):
                return self.limit(body, name_of(variable), target, "both")
            case "subs", (body, variable, value):
                with self.scope.binding(name_of(variable), {}) as x:
                    inside = self.build(body)
                return inside.subs(x, self.scalar(value))
            case (("integrate" | "sum" | "diff" | "limit" | "subs"), _):
                raise Invalid(
                    "Write integrate(f,x,a,b), sum(f,k,a,b), diff(f,x), limit(f,x,a) or subs(f,x,a)."
                )
        return self.combine(tree.head, [self.build(arg) for arg in tree.args])

    def combine(self, head: str, args: list[sp.Expr]) -> sp.Expr:
        match head, args:
            case "add", _:
                return sp.Add(*args)
            case "mul", _:
                return sp.Mul(*args)
            case "neg", [value]:
                return -value
            case "div", [top, bottom]:
                self.scope.divisors.append(bottom)
                return top / bottom
            case "pow", [base, exponent]:
                if exponent.is_negative:
                    self.scope.divisors.append(base)
                return functions.power(base, exponent)
        if head in NOT_SCALAR:
            raise Invalid(f"{head} is for operators and states, and this tool takes numbers. {ADVICE}")
        if head == "list":
            raise Invalid("A number is needed here, not a list. Group with ( ), or use the tool matrix.")
        return functions.apply(head, args)

    def derivative(self, body: Tree, name: str, order: sp.Integer) -> sp.Expr:
        there = self.name(name)
        # Only some of what is known of the point is true around it: its sign, but not its being whole.
        facts = {fact: True for fact in ("real", "positive", "negative") if getattr(there, f"is_{fact}")}
        with self.scope.binding(name, facts) as x:
            inside = self.build(body)
        rough = inside.atoms(sp.Abs, sp.conjugate, sp.re, sp.im, sp.arg, sp.sign, sp.Heaviside)
        if not facts and any(part.has(x) for part in rough):
            raise Invalid(f'This derivative needs a real variable. Add "assume": {{"{name}": "real"}}.')
        return inside.diff(x, order).subs(x, there)

    def limit(self, body: Tree, name: str, target: Tree, side: str) -> sp.Expr:
        end = self.scalar(target)
        whole = end.is_infinite and self.scope.scalar(name).is_integer
        with self.scope.binding(
            name, {"integer": True} if whole else {"real": True} if end.is_extended_real else {}
        ) as x:
            return calculus.limit(self.scalar(body), x, end, side)

    def accumulate(self, head: str, body: Tree, name: str, start: Tree, end: Tree) -> sp.Expr:
        low, high = self.scalar(start), self.scalar(end)
        facts = {"integer": True} if head == "sum" else {"real": True}
        # SymPy would drop a delta function at the end of the range if it knew the variable to be positive.
        spiked = any(isinstance(node, Call) and node.head == "delta" for node in walk(body))
        if low.is_extended_nonnegative and high.is_extended_nonnegative and not spiked:
            facts["nonnegative" if head == "sum" else "positive"] = True
        if head == "sum" and (
            any(b.is_finite and b.is_integer is False for b in (low, high)) or (high - low + 1).is_negative
        ):
            raise Invalid("A sum needs whole bounds, with the lower one first.")
        numerical, self.numerical = self.numerical, False
        with self.scope.binding(name, facts) as x:
            held = (sp.Sum if head == "sum" else sp.Integral)(self.scalar(body), (x, low, high))
        self.numerical = numerical
        return held if numerical else calculus.closed_form(held, self.scope)
