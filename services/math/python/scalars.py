"""The tools simplify, integrate, limit, series and numeric."""

import sympy as sp
from building import Builder
from claims import against, decimal, digits_for
from comparison import INFINITE, equal, positive, tidy
from evaluation import measure, needs_quadrature
from outcome import Answer, Invalid, Undecided, attempt
from printing import brief, show
from rounding import judge_scalar
from trees import Input, name_of


def conclude(value: sp.Expr, given: Input, builder: Builder) -> Answer:
    if needs_quadrature(value) and not value.free_symbols:
        return estimate(value, given, builder)
    claim = given.optional("claim")
    finding = judge_scalar(value, claim, builder) if claim else None
    simple = tidy(value)
    if not (simple.free_symbols or simple.is_Integer) and (found := attempt(1, lambda: measure(simple))):
        builder.scope.note(f"The value is about {decimal(found, 10)}.")
    return Answer(show(simple), finding)


def require_values(value: sp.Expr, *variables: sp.Symbol) -> None:
    if free := value.free_symbols - set(variables):
        raise Invalid(f"This tool needs numbers. Give values in define for {brief(sorted(free, key=show))}.")


def estimate(value: sp.Expr, given: Input, builder: Builder) -> Answer:
    builder.scope.exact = False
    claim, digits = given.optional("claim"), given.integer("digits", 15)
    found = measure(value, digits=digits_for(claim, digits))
    if needs_quadrature(value):
        builder.scope.note("The digits shown agree at two precisions. A very narrow peak could be missed.")
    return Answer(decimal(found, digits), against(found, claim, builder.scalar(claim)) if claim else None)


def numeric(given: Input, builder: Builder) -> Answer:
    builder.numerical = True
    value = builder.scalar(given.tree("expression"))
    require_values(value)
    return estimate(value, given, builder)


def simplify(given: Input, builder: Builder) -> Answer:
    value, relation = builder.scalar(given.tree("expression")), given.word("relation", "=")
    claim = given.optional("claim")
    if relation == "=" or claim is None:
        return conclude(value, given, builder)
    margin = (value - builder.scalar(claim)) * (1 if relation.startswith(">") else -1)
    return Answer(show(tidy(value)), positive(margin, strict="=" not in relation))


def integrate(given: Input, builder: Builder) -> Answer:
    body, name = given.tree("expression"), name_of(given.tree("variable"))
    low, high = given.optional("from"), given.optional("to")
    if low and high:
        return conclude(builder.accumulate("integrate", body, name, low, high), given, builder)
    if low or high:
        raise Invalid("Give both from and to, or neither for an antiderivative.")
    claim = given.optional("claim")
    with builder.scope.binding(
        name, {"positive" if builder.scope.scalar(name).is_positive else "real": True}
    ) as x:
        integrand = builder.scalar(body)
        finding = equal(integrand, builder.scalar(claim).diff(x)) if claim else None
    found = attempt(6, lambda: sp.integrate(integrand, x))
    if found is None or found.has(sp.Integral) or equal(found.diff(x), integrand).verdict == "fails":
        builder.scope.note("No antiderivative was found.")
        found = None
    builder.scope.note("A constant may be added: a claim's derivative is compared with the integrand.")
    return Answer(None if found is None else show(tidy(found)), finding)


def limit(given: Input, builder: Builder) -> Answer:
    name, side = name_of(given.tree("variable")), given.word("side", "both")
    return conclude(builder.limit(given.tree("expression"), name, given.tree("to"), side), given, builder)


def series(given: Input, builder: Builder) -> Answer:
    name, order = name_of(given.tree("variable")), given.integer("order", 0)
    centre = given.optional("about")
    about = builder.scalar(centre) if centre else sp.Integer(0)
    above = about == sp.oo or (about.is_nonnegative and builder.scope.scalar(name).is_positive)
    with builder.scope.binding(name, {"positive" if above else "real": True}) as x:
        body, step = builder.scalar(given.tree("expression")), sp.Dummy(positive=True)

        def expand(sign: int) -> sp.Expr:
            place, back = (
                (sign / step, sign / x) if about in INFINITE else (about + sign * step, sign * (x - about))
            )
            found = attempt(7, lambda: sp.series(body.subs(x, place), step, 0, order + 1).removeO())
            if found is None or found.has(sp.nan, sp.zoo, sp.Subs, sp.Derivative, *INFINITE):
                raise Undecided("No series was found about that point.")
            powers = [term.as_coeff_exponent(step) for term in sp.Add.make_args(sp.expand(found))]
            if any(c.xreplace({sp.log(step): 1}).has(step) or not k.is_number for c, k in powers):
                raise Undecided("It has no power series about that point.")
            return sp.Add(*(c * step**k for c, k in powers if k <= order)).subs(step, back)

        value = expand(-1 if about == -sp.oo else 1)
        if not above and about.is_finite:
            below = (form.subs(x, about - step) for form in (value, expand(-1)))
            if equal(*below).verdict != "holds":
                raise Undecided(
                    f"The series is {brief(value)} above the point, but not below it. At 0, assume that {name} is positive."
                )
        claim = given.optional("claim")
        return Answer(show(value), judge_scalar(value, claim, builder) if claim else None)
