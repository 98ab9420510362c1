"""The tool matrix: expressions whose values may be matrices, in which products keep their order."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import functions
import spectra
import sympy as sp
from building import Builder
from claims import judge, judge_truth, pair_off
from comparison import equal, proves_zero, tidy
from operators import MARKED
from outcome import Answer, Finding, Invalid, Undecided, all_of
from printing import show
from scalars import conclude
from spectra import square
from trees import Call, Input, Tree, is_list, items

LARGEST = 64
X, Y, Z = sp.Matrix([[0, 1], [1, 0]]), sp.Matrix([[0, -sp.I], [sp.I, 0]]), sp.Matrix([[1, 0], [0, -1]])
SUFFIXES = {"x": X, "y": Y, "z": Z, "1": X, "2": Y, "3": Z, "0": sp.eye(2)}
SUFFIXES |= {"plus": (X + sp.I * Y) / 2, "minus": (X - sp.I * Y) / 2}
NAMED = {f"sigma{bar}{suffix}": value for suffix, value in SUFFIXES.items() for bar in ("_", "")}
NAMED["I"] = sp.eye(2)
PROPERTIES: dict[str, Callable[[sp.Matrix], Finding]] = {
    "is_hermitian": spectra.is_hermitian,
    "is_unitary": spectra.is_unitary,
    "is_positive": spectra.is_positive,
    "is_density": spectra.is_density,
}
ALIASES = {
    "tr": "trace",
    "Tr": "trace",
    "acomm": "anticomm",
    "anticommutator": "anticomm",
    "commutator": "comm",
    "dagger": "dag",
    "adjoint": "dag",
    "conjugate": "conj",
    "inverse": "inv",
    "identity": "eye",
    "expm": "exp",
}


def require_size(size: int) -> int:
    if not 1 <= size <= LARGEST:
        raise Invalid(f"A matrix may have 1 to {LARGEST} rows and columns. Try a smaller case.")
    return size


def plain(value: sp.Expr) -> sp.Expr:
    """A bra times a ket is a number."""
    return value[0] if value.is_Matrix and value.shape == (1, 1) else value


def add(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    if not (a.is_Matrix or b.is_Matrix):
        return a + b
    a, b = (x if x.is_Matrix else x * sp.eye(square(other).rows) for x, other in ((a, b), (b, a)))
    if a.shape != b.shape:
        raise Invalid(
            f"Cannot add matrices of shapes {a.shape} and {b.shape}. Extend one with kron and eye(n)."
        )
    return a + b


def times(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    if not (a.is_Matrix and b.is_Matrix):
        return a * b
    if a.cols != b.rows:
        raise Invalid(
            f"Cannot multiply shapes {a.shape} and {b.shape}. A bra is dag(v), a tensor product kron(a, b)."
        )
    return plain((a * b).applyfunc(sp.expand))


def kron(a: sp.Matrix, b: sp.Matrix) -> sp.Matrix:
    rows, columns = require_size(a.rows * b.rows), require_size(a.cols * b.cols)
    return sp.Matrix(rows, columns, lambda r, c: a[r // b.rows, c // b.cols] * b[r % b.rows, c % b.cols])


def exponential(matrix: sp.Matrix) -> sp.Matrix:
    """Any 2 by 2 matrix, less its mean, squares to a number. That gives a far shorter form than SymPy's."""
    one, mean = sp.eye(matrix.rows), matrix.trace() / matrix.rows
    rest = matrix - mean * one
    squared = (rest * rest).applyfunc(sp.expand)
    if matrix.is_diagonal() or squared != squared[0] * one:
        return matrix.exp().applyfunc(tidy)
    angle = sp.powdenest(sp.sqrt(sp.factor(tidy(-squared[0]))), force=True)
    if not proves_zero(angle**2 + squared[0]):
        angle = sp.sqrt(-squared[0])
    # Both functions are even, so either square root will do.
    return sp.exp(mean) * (sp.cos(angle) * one + (sp.sin(angle) / angle if angle != 0 else 1) * rest)


def norm(vector: sp.Matrix) -> sp.Expr:
    return sp.sqrt(tidy(sp.expand((vector.H * vector).trace())))


@dataclass(frozen=True)
class Basis:
    """`dims` are the sizes of the subsystems that `ket` counts in. Without them each is a qubit."""

    dims: list[int]

    def ket(self, labels: list[sp.Expr]) -> sp.Matrix:
        sizes = self.dims if len(self.dims) == len(labels) else [max(self.dims or [2])] * len(labels)
        if len(labels) != len(self.dims) and len(set(self.dims)) > 1:
            raise Invalid("With dims of different sizes, give ket one label for each subsystem.")
        if not labels or not all(
            k.is_Integer and 0 <= k < size for k, size in zip(labels, sizes, strict=True)
        ):
            raise Invalid("Write ket(0, 1), with one label for each subsystem, from 0 and below its size.")
        return reduce(kron, (sp.eye(size)[:, int(k)] for k, size in zip(labels, sizes, strict=True)))


class MatrixBuilder(Builder):
    basis = Basis([])
    # Inside brackets, a name can only be a number.
    _in_entries = False

    def matrix(self, tree: Tree) -> sp.Matrix:
        value = self.build(tree)
        if not value.is_Matrix:
            raise Invalid('A matrix or vector is needed here, such as "[[0, 1], [1, 0]]" or "[1, 0]".')
        return value

    def name(self, text: str) -> sp.Expr:
        if self.scope.declares(text) or text in self.scope.bound:
            return super().name(text)
        if text in NAMED:
            return NAMED[text]
        if MARKED.fullmatch(text) or (
            not self._in_entries and re.match("[A-Z](?![a-z]{2})|rho|psi|Psi", text)
        ):
            raise Invalid(
                f'{text} has no value. Give its matrix in define, or for a number "assume": {{"{text}": "real"}}.'
            )
        return super().name(text)

    def call(self, tree: Call) -> sp.Expr:
        if tree.head in ("ket", "bra") and any(
            re.fullmatch(r"0\d+", getattr(a, "text", "")) for a in tree.args
        ):
            raise Invalid("Put commas between the labels: ket(0, 1).")
        if tree.head != "list":
            return super().call(tree)
        outer, self._in_entries = self._in_entries, True
        rows = [items(row) for row in tree.args]
        require_size(len(rows))
        if len({require_size(len(row)) for row in rows}) > 1:
            raise Invalid("The rows of a matrix must be of one length.")
        value = sp.Matrix([[self.scalar(entry) for entry in row] for row in rows])
        self._in_entries = outer
        return value

    def combine(self, head: str, args: list[sp.Expr]) -> sp.Expr:
        head = ALIASES.get(head, head)
        match head, args:
            case (("ket" | "bra"), _):
                return self.basis.ket(args) if head == "ket" else self.basis.ket(args).T
            case "eye", [size] if size.is_Integer:
                return sp.eye(require_size(int(size)))
            case "diag", _ if not any(arg.is_Matrix for arg in args) and require_size(len(args)):
                return sp.diag(*args)
        if any(arg.is_Matrix for arg in args):
            return self.on_matrices(head, args)
        if head in ("dag", "comm", "anticomm", "kron", "trace", "det", "inv", "eigenvalues", "dm"):
            raise Invalid(f"{head} needs matrices: give them in define. For operators use the tool operator.")
        return super().combine(head, args)

    def on_matrices(self, head: str, args: list[sp.Expr]) -> sp.Expr:
        match head, args:
            case "add", _:
                return reduce(add, args)
            case "mul", _:
                return reduce(times, args)
            case "neg", [a]:
                return -a
            case "div", [a, b] if not b.is_Matrix:
                return a * super().combine("div", [sp.Integer(1), b])
            case "pow", [a, b] if not b.is_Matrix:
                return self.power(square(a), b)
            case "pow", [a, b] if not a.is_Matrix:
                return self.on_matrices("exp", [b * sp.log(a)])
            case (("comm" | "anticomm"), [a, b]):
                return add(times(a, b), times(b, a) * (-1 if head == "comm" else 1))
            case "kron", _ if all(arg.is_Matrix for arg in args):
                return reduce(kron, args)
            case (("sin" | "cos"), [a]):
                up, down = (self.on_matrices("exp", [sign * sp.I * a]) for sign in (1, -1))
                return (up + down) / 2 if head == "cos" else (up - down) / (2 * sp.I)
            case "inv", [a]:
                return self.power(square(a), sp.Integer(-1))
            case "exp", [a]:
                return self.generic(exponential(square(a)))
            case _, [a] if head in UNARY:
                return UNARY[head](a)
        known = ", ".join([*UNARY, "inv", "exp", "sin", "cos", "kron", "comm", "anticomm"])
        raise Invalid(
            f"{head} cannot be used on matrices like this. There are {known}, and outermost {', '.join(PROPERTIES)}."
        )

    def generic(self, value: sp.Matrix) -> sp.Matrix:
        if any(sp.denom(sp.together(entry)).is_zero is None for entry in value):
            self.scope.note("This is for values at which no denominator is zero.")
        return value

    def power(self, base: sp.Matrix, exponent: sp.Expr) -> sp.Matrix:
        if not exponent.is_Integer or abs(exponent) > 1000:
            raise Invalid("The power of a matrix must be a whole number, of at most 1000.")
        for entry in base:
            functions.power(entry, max(exponent, sp.Integer(0)))
        if exponent < 0:
            if equal(base.det(), sp.Integer(0)).verdict != "fails":
                raise Undecided("The matrix is singular, or could not be shown to have an inverse.")
            base = self.generic(base.inv().applyfunc(tidy))
        return reduce(lambda a, b: (a * b).applyfunc(sp.expand), [base] * abs(exponent), sp.eye(base.rows))


def projector(vector: sp.Matrix) -> sp.Matrix:
    if vector.cols != 1:
        raise Invalid("dm takes a vector, such as ket(0) or [1, 0].")
    return (vector * vector.H).applyfunc(sp.expand)


UNARY: dict[str, Callable[[sp.Matrix], sp.Expr]] = {
    "dag": lambda a: a.H,
    "transpose": lambda a: a.T,
    "conj": lambda a: a.conjugate(),
    "trace": lambda a: square(a).trace(),
    "det": lambda a: square(a).det(),
    "eigenvalues": lambda a: sp.Matrix(spectra.eigenvalues(a)),
    "norm": norm,
    "normalize": lambda a: a / norm(a),
    "dm": projector,
}


def conclude_truth(truth: Finding, given: Input, builder: Builder) -> Answer:
    builder.scope.note(truth.note)
    builder.scope.exact &= truth.exact
    claim = given.optional("claim")
    return Answer(
        {"holds": "true", "fails": "false"}.get(truth.verdict), judge_truth(truth, claim) if claim else None
    )


def compare(value: sp.Matrix, claim: Tree, builder: MatrixBuilder, unordered: bool) -> Finding:
    claimed = builder.build(claim)
    if not claimed.is_Matrix and (claimed == 0 or value.is_square):
        claimed = claimed * sp.eye(*value.shape)
    if not claimed.is_Matrix or claimed.shape != value.shape:
        if unordered:
            raise Invalid(f"Claim a list of all {value.rows} eigenvalues, each as often as it repeats.")
        return Finding("fails", note=f"The value has shape {value.shape}, and the claim has another.")
    if not is_list(claim) and not unordered:
        return spectra.same_entries(value, claimed, "It is not the claim")
    # A literal keeps its trees, since its decimals are claims of rounding.
    trees = (
        [entry for row in items(claim) for entry in items(row)] if is_list(claim) else [claim] * len(value)
    )
    if not unordered:
        return all_of([judge(*entry) for entry in zip(value, trees, claimed, strict=True)])
    if sorted(value, key=show) == sorted(claimed, key=show):
        return Finding("holds")
    if value.free_symbols or claimed.free_symbols:
        # Which formula is which eigenvalue may change from point to point, but their polynomial does not.
        x = sp.Dummy()
        ours, theirs = (sp.Poly(sp.prod(x - v for v in side), x).all_coeffs() for side in (value, claimed))
        finding = all_of([equal(a, b) for a, b in zip(ours, theirs, strict=True)])
        return spectra.because(finding, f"The characteristic polynomials differ. {finding.note}")
    pairs = list(zip(trees, claimed, strict=True))
    judged = {(v, *pair): judge(v, *pair) for v in set(value) for pair in set(pairs)}
    return pair_off([[judged[v, *pair] for pair in pairs] for v in value])


def conclude_matrix(value: sp.Expr, given: Input, builder: MatrixBuilder, unordered: bool = False) -> Answer:
    if not value.is_Matrix:
        return conclude(value, given, builder)
    claim = given.optional("claim")
    finding = compare(value, claim, builder, unordered) if claim else None
    simple = {entry: tidy(entry) for entry in set(value)}
    return Answer(show(value.applyfunc(simple.get)), finding)


def matrix(given: Input, scalars: Builder) -> Answer:
    builder, tree = MatrixBuilder(scalars.scope), given.tree("expression")
    head = tree.head if isinstance(tree, Call) else ""
    if head in PROPERTIES and isinstance(tree, Call) and len(tree.args) == 1:
        return conclude_truth(PROPERTIES[head](builder.matrix(tree.args[0])), given, builder)
    return conclude_matrix(builder.build(tree), given, builder, unordered=head == "eigenvalues")
