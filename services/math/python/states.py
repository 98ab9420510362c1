"""The tool state: quantities of a vector or a density matrix, and of its parts."""

from itertools import product
from math import prod

import spectra
import sympy as sp
from building import Builder
from comparison import equal, tidy
from matrices import Basis, MatrixBuilder, conclude_matrix, conclude_truth, norm, projector
from outcome import Answer, Finding, Invalid, Undecided
from printing import brief
from trees import Input


def partial_trace(density: sp.Matrix, dims: list[int], keep: list[int]) -> sp.Matrix:
    """The first subsystem is the leftmost factor of a tensor product."""
    dims = dims or [2] * (density.rows.bit_length() - 1)
    if prod(dims) != density.rows:
        raise Invalid(f"Give dims, the sizes of the subsystems. Their product must be {density.rows}.")
    if len(set(keep)) < len(keep) or not all(1 <= k <= len(dims) for k in keep):
        raise Invalid(f"keep lists different subsystems, from 1 to {len(dims)}.")
    labels = list(product(*map(range, dims)))
    kept = [tuple(label[k - 1] for k in keep) for label in labels]
    traced = [tuple(x for k, x in enumerate(label, 1) if k not in keep) for label in labels]
    places = sorted(set(kept))
    reduced = sp.zeros(len(places))
    for row, column in product(range(density.rows), repeat=2):
        if traced[row] == traced[column]:
            reduced[places.index(kept[row]), places.index(kept[column])] += density[row, column]
    return reduced


def is_valid(state: sp.Matrix) -> Finding:
    if state.cols > 1:
        return spectra.is_density(state)
    return spectra.because(
        equal(norm(state) ** 2, sp.Integer(1)), f"The norm is {brief(norm(state))}, not 1."
    )


def density_of(state: sp.Matrix, builder: Builder) -> sp.Matrix:
    valid = is_valid(state)
    if state.cols == 1:
        if valid.verdict != "holds":
            if norm(state) == 0:
                raise Invalid("The zero vector is not a state.")
            builder.scope.note(f"The vector was divided by its norm, {brief(norm(state))}.")
        return projector(state) / norm(state) ** 2
    if valid.verdict != "holds":
        # A weight such as w in w*A + (1 - w)*B makes a state only over a range, which cannot be assumed.
        unit = equal(state.trace(), sp.Integer(1)).verdict == "holds"
        if not (state.free_symbols and unit and spectra.is_hermitian(state).verdict == "holds"):
            raise Undecided(f"This was not shown to be a density matrix. {valid.note}")
        builder.scope.note("This is for values at which no eigenvalue is negative.")
    else:
        builder.scope.exact &= valid.exact
    return state


def moment(density: sp.Matrix, given: Input, builder: MatrixBuilder, variance: bool) -> sp.Expr:
    tree = given.optional("observable")
    if tree is None:
        raise Invalid('Give observable, a matrix such as "sigma_z".')
    observable = builder.matrix(tree)
    if observable.shape != density.shape:
        raise Invalid(
            f"The observable must be {density.rows} by {density.rows}. Extend it with kron and eye(n)."
        )
    mean = (density * observable).trace()
    return sp.expand((density * observable * observable).trace() - mean**2 if variance else mean)


def state(given: Input, scalars: Builder) -> Answer:
    builder, find = MatrixBuilder(scalars.scope), given.word("find", "")
    dims, keep = given.integers("dims"), given.integers("keep")
    builder.basis = Basis(dims)
    whole = builder.matrix(given.tree("state"))
    if whole.cols > 1:
        spectra.square(whole)
    if find == "valid":
        return conclude_truth(is_valid(whole), given, builder)
    if find == "norm":
        return conclude_matrix(norm(whole) if whole.cols == 1 else whole.trace(), given, builder)
    density = density_of(whole, builder)
    if keep:
        density = partial_trace(density, dims, keep)
    match find:
        case "purity":
            value = sp.expand((density * density).trace())
        case "entropy":
            builder.scope.note("The entropy is -trace(rho*ln(rho)). Divide by ln(2) for bits.")
            weights = [tidy(weight) for weight in spectra.eigenvalues(density)]
            value = -sp.Add(*(weight * sp.log(weight) for weight in weights if weight != 0))
        case "probabilities":
            value = density.diagonal().T
        case "expectation" | "variance":
            value = moment(density, given, builder, find == "variance")
        case _:
            value = density
    return conclude_matrix(value, given, builder)
