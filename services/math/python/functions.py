"""The functions that an expression may call. Nothing else of SymPy's can be named."""

from collections.abc import Callable

import sympy as sp
from mpmath import mp
from outcome import Invalid

type Function = Callable[..., sp.Expr]

# Our name, how many arguments, SymPy's class, and mpmath's function.
TABLE: list[tuple[str, int, Function, Callable[..., mp.mpf]]] = [
    *[
        (name, 1, getattr(sp, name), getattr(mp, name))
        for name in [
            "exp",
            "sin",
            "cos",
            "tan",
            "cot",
            "sec",
            "csc",
            "asin",
            "acos",
            "atan",
            "acot",
            "sinh",
            "cosh",
            "tanh",
            "coth",
            "sech",
            "csch",
            "asinh",
            "acosh",
            "atanh",
            "re",
            "im",
            "arg",
            "sign",
            "floor",
            "factorial",
            "gamma",
            "erf",
            "erfc",
            "erfi",
            "zeta",
            "airyai",
            "airybi",
        ]
    ],
    *[
        (name, 2, getattr(sp, name), getattr(mp, name))
        for name in ("besselj", "bessely", "besseli", "besselk")
    ],
    *[(name, 1, getattr(sp, name), getattr(mp, name.lower())) for name in ("Si", "Ci", "Ei")],
    ("ln", 1, sp.log, mp.log),
    ("abs", 1, sp.Abs, abs),
    ("conj", 1, sp.conjugate, mp.conj),
    ("ceil", 1, sp.ceiling, mp.ceil),
    ("atan2", 2, sp.atan2, mp.atan2),
    ("min", 2, sp.Min, min),
    ("max", 2, sp.Max, max),
    ("binomial", 2, sp.binomial, mp.binomial),
    ("factorial2", 1, sp.factorial2, mp.fac2),
    ("gamma", 2, sp.uppergamma, mp.gammainc),
    ("lowergamma", 2, sp.lowergamma, lambda s, x: mp.gammainc(s, 0, x)),
    ("polygamma", 2, sp.polygamma, mp.psi),
    ("polylog", 2, sp.polylog, mp.polylog),
    ("lambertw", 1, sp.LambertW, lambda x, branch=0: mp.lambertw(x, int(branch))),
    ("airyaiprime", 1, sp.airyaiprime, lambda x: mp.airyai(x, derivative=1)),
    ("airybiprime", 1, sp.airybiprime, lambda x: mp.airybi(x, derivative=1)),
    ("jn", 2, sp.jn, lambda n, x: mp.sqrt(mp.pi / 2) / mp.sqrt(x) * mp.besselj(n + 0.5, x)),
    ("yn", 2, sp.yn, lambda n, x: mp.sqrt(mp.pi / 2) / mp.sqrt(x) * mp.bessely(n + 0.5, x)),
    ("hermite", 2, sp.hermite, mp.hermite),
    ("legendre", 2, sp.legendre, mp.legendre),
    ("legendre", 3, sp.assoc_legendre, mp.legenp),
    ("laguerre", 2, sp.laguerre, lambda n, x: mp.laguerre(n, 0, x)),
    ("laguerre", 3, sp.assoc_laguerre, mp.laguerre),
    ("Ylm", 4, sp.Ynm, mp.spherharm),
    ("delta", 2, sp.KroneckerDelta, lambda m, n: mp.mpf(m == n)),
    ("step", 1, sp.Heaviside, lambda x, _: (1 + mp.sign(x)) / 2),
]
NUMERIC = {exact: numeric for _, _, exact, numeric in TABLE}
NAMES = {exact: name for name, _, exact, _ in TABLE} | {sp.DiracDelta: "delta"}


def harmonic(degree: sp.Expr, order: sp.Expr, theta: sp.Expr, phi: sp.Expr) -> sp.Expr:
    if not (degree.is_Integer and order.is_Integer and abs(order) <= degree):
        raise Invalid("Ylm(l, m, theta, phi) needs whole numbers l and m, with |m| <= l.")
    return sp.Ynm(degree, order, theta, phi).expand(func=True)


EXACT: dict[tuple[str, int], Function] = {(name, count): exact for name, count, exact, _ in TABLE} | {
    ("sqrt", 1): sp.sqrt,
    ("ln", 2): sp.log,
    ("delta", 1): sp.DiracDelta,
    ("sinc", 1): lambda x: sp.Integer(1) if x == 0 else sp.sin(x) / x,
    ("Ylm", 4): harmonic,
}
ALIASES = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "cot", "sinh", "cosh", "tanh")},
    "log": "ln",
    "conjugate": "conj",
    "Abs": "abs",
    "Re": "re",
    "Im": "im",
    "Gamma": "gamma",
    "Ai": "airyai",
    "Bi": "airybi",
    "Ynm": "Ylm",
    "heaviside": "step",
    "kronecker": "delta",
    "assoc_laguerre": "laguerre",
    "assoc_legendre": "legendre",
}
# SymPy works these out on sight, whatever it costs.
LARGEST = {
    **dict.fromkeys(("factorial", "factorial2", "gamma", "binomial", "lowergamma"), 5000),
    **dict.fromkeys(("hermite", "legendre", "laguerre", "Ylm", "zeta", "polygamma", "jn", "yn"), 200),
}


def apply(head: str, args: list[sp.Expr]) -> sp.Expr:
    name = ALIASES.get(head, head)
    function = EXACT.get((name, len(args)))
    if function is None:
        if counts := [str(count) for known, count in EXACT if known == name]:
            raise Invalid(f"{head} takes {' or '.join(counts)} argument(s), not {len(args)}.")
        known = " ".join(
            sorted({known for known, _ in EXACT} | {"diff", "integrate", "sum", "limit", "subs"})
        )
        raise Invalid(f"{head} is not a function here. For a product write {head}*(...). Functions: {known}.")
    if name in LARGEST and args[0].is_Rational and abs(args[0]) > LARGEST[name]:
        raise Invalid(f"That is too large: keep the first argument of {head} within {LARGEST[name]}.")
    return function(*args)


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if exponent.is_Rational and base not in (0, 1, -1, sp.E):
        bits = max((max(abs(r.p), r.q).bit_length() for r in base.atoms(sp.Rational)), default=1)
        if abs(exponent) * bits > 100_000 or (base.is_Add and abs(exponent) > 1000):
            raise Invalid("That power is too large. Use a smaller exponent, or take its logarithm.")
    return base**exponent
