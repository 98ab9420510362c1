"""Says whether pairs of expression trees are equal, as one other library sees it.

Usage: crosscheck.py PEER, with a JSON list of cases on standard input. Prints a list of booleans.
"""

import json
import operator
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from typing import Any

Tree = Mapping[str, Any]
Case = Mapping[str, Any]
Judge = Callable[[Case], bool]

# Not 1, so that a lost power of it shows.
HBAR = 2.0
TOLERANCE = 1e-9


@dataclass
class Algebra:
    """A library's operators. Numbers are Python's own."""

    names: Mapping[str, Any]
    one: Any
    adjoint: Callable[[Any], Any]
    tidy: Callable[[Any], Any] = lambda value: value

    def lift(self, value: Any) -> Any:
        return self.one * complex(value) if isinstance(value, float | complex) else value

    def multiply(self, a: Any, b: Any) -> Any:
        product = a * b
        return product if isinstance(product, float | complex) else self.tidy(product)

    def add(self, a: Any, b: Any) -> Any:
        numbers = isinstance(a, float | complex) and isinstance(b, float | complex)
        return a + b if numbers else self.lift(a) + self.lift(b)

    def evaluate(self, tree: Tree) -> Any:
        if "number" in tree:
            return float(tree["number"])
        if "symbol" in tree:
            return {"i": 1j, "hbar": HBAR, **self.names}[tree["symbol"]]
        if tree["call"] == "pow" and f"{tree['args'][0].get('symbol')}_z" in self.names:
            x, y, z = (self.names[f"{tree['args'][0]['symbol']}_{axis}"] for axis in "xyz")
            return self.power(x * x + y * y + z * z, self.evaluate(tree["args"][1]) / 2)
        return self.apply(tree["call"], [self.evaluate(arg) for arg in tree["args"]])

    def power(self, base: Any, exponent: float) -> Any:
        if isinstance(base, float | complex):
            return base**exponent
        return reduce(self.multiply, [base] * int(exponent))

    def apply(self, head: str, args: list[Any]) -> Any:
        match head, args:
            case "add", _:
                return reduce(self.add, args)
            case "mul", _:
                return reduce(self.multiply, args)
            case "neg", [a]:
                return a * -1.0
            case "div", [a, b]:
                return a * (1 / b)
            case "pow", [a, b]:
                return self.power(a, b)
            case "sqrt", [a]:
                return a**0.5
            case "dag", [a]:
                return self.tidy(self.adjoint(self.lift(a)))
            case "comm" | "acomm", [a, b]:
                return self.add(self.multiply(a, b), self.multiply(b, a) * (-1.0 if head == "comm" else 1.0))
            case "exp", [a]:
                return self.lift(a).expm()
            case "cos" | "sin" | "cosh" | "sinh", [a]:
                return getattr(import_module("cmath"), head)(a)
        raise ValueError(f"no rule for {head}")

    def difference(self, case: Case) -> Any:
        return self.tidy(self.lift(self.evaluate(case["left"])) - self.lift(self.evaluate(case["right"])))


def vector(name: str, up: Any, down: Any, z: Any, unit: float = HBAR) -> dict[str, Any]:
    parts = {"plus": up, "minus": down, "x": (up + down) * 0.5, "y": (up - down) * -0.5j, "z": z}
    return {f"{name}_{axis}": part * complex(unit) for axis, part in parts.items()}


def pauli(name: str, up: Any, down: Any, z: Any) -> dict[str, Any]:
    return {**vector(name, up, down, z, 2.0), f"{name}_plus": up, f"{name}_minus": down}


def openfermion() -> Judge:
    of = import_module("openfermion")

    def judge(case: Case) -> bool:
        if "pairs" in case:
            kind = of.QuadOperator
            names = {
                name: kind(f"{quadrature}{k}")
                for k, pair in enumerate(case["pairs"])
                for name, quadrature in zip(pair, "qp", strict=True)
            }
        else:
            kind = of.FermionOperator if "fermions" in case else of.BosonOperator
            names = {name: kind(f"{k}") for k, name in enumerate(case.get("fermions") or case["bosons"])}
        algebra = Algebra(names, kind(""), of.hermitian_conjugated, of.normal_ordered)
        return all(abs(factor) < TOLERANCE for factor in algebra.difference(case).terms.values())

    return judge


def pycommute() -> Judge:
    pc = import_module("pycommute.expression")

    def judge(case: Case) -> bool:
        one = pc.ExpressionC(1.0)

        def spin(name: str, j: float) -> list[Any]:
            return [one * make(name, spin=j) for make in (pc.S_p, pc.S_m, pc.S_z)]

        names = {name: one * pc.c(name) for name in case.get("fermions", [])}
        names |= {name: one * pc.a(name) for name in case.get("bosons", [])}
        # pycommute's spins are all fixed, but it uses that only for powers above 2j.
        for name in case.get("angular", []):
            names |= vector(name, *spin(name, 50.0))
        for name, j in case.get("spins", {}).items():
            names |= vector(name, *spin(name, j))
        for name in case.get("pauli", []):
            names |= pauli(name, *spin(name, 0.5))
        return all(abs(factor) < TOLERANCE for _, factor in Algebra(names, one, pc.conj).difference(case))

    return judge


def qutip() -> Judge:
    qt = import_module("qutip")

    def judge(case: Case) -> bool:
        bosons, fermions, spins = case.get("bosons", []), case.get("fermions", []), case.get("spins", {})
        sites = [*fermions, *bosons, *spins]
        sizes = [2] * len(fermions) + [case.get("cutoff")] * len(bosons)
        sizes += [int(2 * j + 1) for j in spins.values()]

        def on(name: str, matrix: Any) -> Any:
            factors = [qt.qeye(size) for size in sizes]
            factors[sites.index(name)] = matrix
            return qt.tensor(factors)

        def state(levels: Mapping[str, float]) -> Any:
            return qt.basis(sizes, [int(spins[s] - levels[s] if s in spins else levels[s]) for s in sites])

        others = [qt.qeye(size) for size in sizes[len(fermions) :]]
        names = {c: qt.tensor(qt.fdestroy(len(fermions), k), *others) for k, c in enumerate(fermions)}
        names |= {a: on(a, qt.destroy(case["cutoff"])) for a in bosons}
        for name, j in spins.items():
            names |= vector(name, *(on(name, qt.jmat(j, which)) for which in "+-z"))
        names |= {name: float(value) for name, value in case.get("values", {}).items()}
        algebra = Algebra(names, qt.qeye(sizes), operator.methodcaller("dag"))
        left = algebra.lift(algebra.evaluate(case["left"]))
        if "ket" not in case:
            return bool(algebra.difference(case).norm("max") < TOLERANCE * (1 + left.norm("max")))
        element = left.matrix_element(state(case["bra"]), state(case["ket"]))
        return bool(abs(element - algebra.evaluate(case["right"])) < TOLERANCE * (1 + left.norm("max")))

    return judge


def sympy() -> Judge:
    """p is -i hbar d/dx, applied to exp(k.x) with k symbolic, which tells all such operators apart."""
    sp = import_module("sympy")

    def judge(case: Case) -> bool:
        positions = {p: x for x, p in case["pairs"]}
        names = ["hbar", "g", *positions.values(), *(f"k_{p}" for p in positions)]
        ring, *generators = sp.ring(names, sp.QQ_I)
        symbols = dict(zip(names, generators, strict=True))
        i = ring(sp.I)

        def act(tree: Tree, f: Any, adjoint: bool) -> Any:
            def chain(factors: list[Tree]) -> Any:
                return reduce(lambda g, each: act(each, g, adjoint), factors if adjoint else factors[::-1], f)

            match tree:
                case {"number": digits}:
                    return f * int(digits)
                case {"symbol": "i"}:
                    return f * (-i if adjoint else i)
                case {"symbol": p} if p in positions:
                    return -i * symbols["hbar"] * (f.diff(symbols[positions[p]]) + symbols[f"k_{p}"] * f)
                case {"symbol": name}:
                    return f * symbols[name]
                case {"call": "add", "args": terms}:
                    return sum(act(term, f, adjoint) for term in terms)
                case {"call": "mul", "args": factors}:
                    return chain(factors)
                case {"call": "neg", "args": [a]}:
                    return -act(a, f, adjoint)
                case {"call": "div", "args": [a, {"number": digits}]}:
                    return act(a, f, adjoint) * ring(sp.Rational(1, int(digits)))
                case {"call": "pow", "args": [a, {"number": digits}]}:
                    return chain([a] * int(digits))
                case {"call": "dag", "args": [a]}:
                    return act(a, f, not adjoint)
                case {"call": "comm", "args": [a, b]}:
                    return chain([a, b]) - chain([b, a])
                case {"call": "acomm", "args": [a, b]}:
                    return chain([a, b]) + chain([b, a])
            raise ValueError(f"no rule for {tree}")

        return bool(act(case["left"], ring.one, False) == act(case["right"], ring.one, False))

    return judge


if __name__ == "__main__":
    peers = {"OpenFermion": openfermion, "pycommute": pycommute, "QuTiP": qutip, "SymPy": sympy}
    print(json.dumps(list(map(peers[sys.argv[1]](), json.load(sys.stdin)))))
