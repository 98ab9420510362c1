"""Writes values in the syntax that the tools take."""

import sympy as sp
from functions import NAMES
from scope import written
from sympy.printing.str import StrPrinter

WORDS = {sp.I: "i", sp.E: "exp(1)", sp.true: "true", sp.false: "false"}


class Printer(StrPrinter):  # type: ignore[misc]
    def _print(self, value: sp.Basic, **settings: object) -> str:
        if isinstance(value, sp.MatrixBase):
            return self._print(list(value) if value.cols == 1 else value.tolist())
        if isinstance(value, list | sp.Tuple):
            return f"[{', '.join(self._print(member) for member in value)}]"
        if isinstance(value, sp.Symbol):
            return written(value)
        if isinstance(value, sp.Integral | sp.Sum):
            head, text = "sum" if isinstance(value, sp.Sum) else "integrate", self._print(value.function)
            for limits in value.limits:
                text = f"{head}({text}, {self.stringify(limits, ', ')})"
            return text
        if isinstance(value, sp.CRootOf):
            real, imaginary = (sp.Float(part, 15) for part in value.eval_rational(n=20).as_real_imag())
            return f"({self._print(real + sp.I * imaginary)})" if imaginary or real < 0 else str(real)
        if type(value) in NAMES:
            args = value.args[:1] if isinstance(value, sp.Heaviside) else value.args
            return f"{NAMES[type(value)]}({self.stringify(args, ', ')})"
        if isinstance(value, sp.Basic) and value in WORDS:
            return WORDS[value]
        return str(super()._print(value, **settings))


def show(value: object) -> str:
    return str(Printer().doprint(value)).replace("**", "^")


def brief(value: object) -> str:
    """For notes, which a model reads whole."""
    text = show(value)
    return text if len(text) <= 200 else f"{text[:200]}..."
