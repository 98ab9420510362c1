"""How a call can end, and the alarms that bound its steps."""

import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

type Verdict = Literal["holds", "fails", "unknown"]


class Invalid(Exception):
    """The input is wrong. The message says what to do."""


class Undecided(Exception):
    """The input is fine, but there is no answer to trust. The message says why."""


class Late(BaseException):
    """Not an `Exception`, which SymPy would catch in places."""


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    exact: bool = True
    note: str = ""


@dataclass(frozen=True)
class Answer:
    value: str | None
    finding: Finding | None = None


def all_of(findings: list[Finding]) -> Finding:
    """A failure settles it. Otherwise the weakest part speaks for the whole."""
    for verdict in ("fails", "unknown"):
        for finding in findings:
            if finding.verdict == verdict:
                return finding
    return next((finding for finding in findings if not finding.exact), Finding("holds"))


def within[T](seconds: float, step: Callable[[], T]) -> T:
    """Raises `Late` after `seconds`, or sooner if an enclosing limit ends sooner."""

    def ring(*_: object) -> None:
        raise Late

    signal.signal(signal.SIGALRM, ring)
    outer = signal.getitimer(signal.ITIMER_REAL)[0]
    began = time.monotonic()
    # It rings again and again, in case a bare `except` swallows it.
    signal.setitimer(signal.ITIMER_REAL, min(seconds, outer or seconds), 0.2)
    try:
        return step()
    finally:
        left = max(outer - (time.monotonic() - began), 0.001) if outer else 0
        signal.setitimer(signal.ITIMER_REAL, left, 0.2)


def attempt[T](seconds: float, step: Callable[[], T]) -> T | None:
    """None if the step is late or gives up, which SymPy does with exceptions of every type."""
    outer = signal.getitimer(signal.ITIMER_REAL)[0]
    try:
        # It leaves the enclosing step some time to use what is known so far.
        return within(min(seconds, 0.7 * outer or seconds), step)
    except Invalid:
        raise
    except (Late, Exception):  # noqa: BLE001
        return None
