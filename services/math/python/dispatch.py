"""Hands a call to its tool, and puts the outcome in the shape of a result."""

import importlib
import json
import signal
import sys
from collections.abc import Callable

import convergence
import matching
import matrices
import roots
import scalars
import solving
import states
import sympy as sp
from building import Builder
from evaluation import measure
from operators import refuse_operators
from outcome import Answer, Finding, Invalid, Late, Undecided, within
from rounding import doubted, has_inner_decimal
from scope import Scope
from trees import Input

DEFAULT_MS = 20_000
NO_TIME = "It ran out of time (the setting math.timeMs). Try a smaller case, or give the names values."
NO_MEMORY = "It crashed, or ran out of memory (the setting math.memoryMb). Try a smaller case."
LONGEST_VALUE = 20_000

TOOLS: dict[str, Callable[[Input, Builder], Answer]] = {
    "simplify": scalars.simplify,
    "integrate": scalars.integrate,
    "limit": scalars.limit,
    "series": scalars.series,
    "numeric": scalars.numeric,
    "solve": solving.solve,
    "matrix": matrices.matrix,
    "state": states.state,
    "roots": roots.roots,
    "match": matching.match,
    "converge": convergence.converge,
}


def warm_up() -> None:
    """Loads once what SymPy would load in every fork."""
    sys.set_int_max_str_digits(100_000)
    for module in ("physics.units", "integrals.manualintegrate", "integrals.heurisch", "integrals.risch"):
        importlib.import_module(f"sympy.{module}")
    x = sp.Symbol("x", positive=True)
    sp.simplify(sp.integrate(x * sp.exp(-(x**2)), (x, 0, sp.oo), meijerg=True) + sp.sin(x) ** 2)
    for digits in (15, 20):
        measure(sp.Integral(sp.sin(40 * x), (x, 0, 1)), digits=digits)


def run(tool: str, given: Input, scope: Scope) -> Answer:
    if tool not in TOOLS:
        raise Invalid(f"There is no tool {tool}. Use one of: {', '.join(TOOLS)}.")
    known = frozenset(matrices.NAMED if tool in ("matrix", "state") else ())
    refuse_operators(given, scope, known)
    return TOOLS[tool](given, Builder(scope))


def result(tool: str, given: Input, seconds: float) -> dict[str, str]:
    # Both come before the service's own limit, which would cost the warm engine.
    # This one ends the fork even inside one long multiplication.
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.9 * seconds)
    scope = Scope(given)
    outcome = Answer(None)
    try:
        outcome = within(0.8 * seconds, lambda: run(tool, given, scope))
    except Invalid:
        raise
    except Undecided as reason:
        scope.note(str(reason).strip())
    except Late:
        scope.note(NO_TIME)
    except (MemoryError, RecursionError):
        scope.note(NO_MEMORY)
    except Exception as error:  # noqa: BLE001
        scope.note(f"SymPy could not do this ({type(error).__name__}). Try another form of it.")
    finding = outcome.finding or Finding("unknown")
    unweighed = not scope.rounding_weighed and has_inner_decimal(given.optional("claim"))
    if finding.verdict == "fails" and unweighed:
        finding = doubted(finding)
    # Only a rounded value is written with a decimal point.
    exact = scope.exact and finding.exact and "." not in (outcome.value or "")
    fields = {"kind": "exact" if exact else "numerical"}
    if outcome.value is not None and len(outcome.value) > LONGEST_VALUE:
        scope.note("The value is too long to show.")
    elif outcome.value is not None:
        fields["value"] = outcome.value
    if "claim" in given.fields:
        fields["verdict"] = finding.verdict
    if note := " ".join(dict.fromkeys(filter(None, [finding.note, *scope.notes]))):
        fields["note"] = note
    return fields


def answer(line: bytes) -> dict[str, object]:
    try:
        match json.loads(line):
            case {"tool": str(tool), "input": dict(fields), **rest}:
                seconds = Input({"timeMs": rest.get("timeMs")}).integer("timeMs", DEFAULT_MS) / 1000
                return {"result": result(tool, Input(fields), seconds)}
    except Invalid as error:
        return {"invalid": str(error)}
    except (ValueError, RecursionError):
        pass
    return {"invalid": 'Send one line of JSON: {"tool", "input"}.'}


def abandoned(line: bytes, late: bool) -> dict[str, object]:
    """The reply to a call whose fork died."""
    verdict = {"verdict": "unknown"} if "claim" in json.loads(line)["input"] else {}
    return {"result": {"kind": "exact", **verdict, "note": NO_TIME if late else NO_MEMORY}}
