/** From a tree to its value. */
import { namesIn, type Tree } from "../tree.ts";
import { invalid, tooLarge, Unknown } from "./errors.ts";
import { exp, inverse, productOf, raise, type Setting, unary } from "./operations.ts";
import * as Q from "./rational.ts";
import * as S from "./scalar.ts";
import { assumeNumber, isCustomary, isDeclared, type Scope, undeclared } from "./scope.ts";
import * as V from "./value.ts";

interface Context extends Setting {
  /** Inside a vector: the component that is wanted. */
  readonly axis?: string | undefined;
  /** The definitions that are being expanded. */
  readonly open: readonly string[];
  readonly remembered: Map<string, V.Value>;
}

const axes = ["x", "y", "z"];
const half = S.number(1, 2);
const maxDepth = 64;
const spellings = new Map(
  Object.entries({
    ...{ dagger: "dag", adjoint: "dag", conjugate: "conj", expm: "exp" },
    ...{ commutator: "comm", anticomm: "acomm", anticommutator: "acomm" },
  }),
);

const notAVector = () =>
  invalid("expected a vector, such as L or L + S. Write a product of two as dot(L, S).");

/** A name with three components, or a sum or multiple of such. */
function isVector(tree: Tree, scope: Scope, seen = new Set<string>()): boolean {
  if ("call" in tree) {
    return (
      ["add", "neg", "mul", "div"].includes(tree.call) && tree.args.some((arg) => isVector(arg, scope, seen))
    );
  }
  if (!("symbol" in tree) || scope.known.has(tree.symbol) || seen.has(tree.symbol)) return false;
  const definition = scope.definitions.get(tree.symbol);
  if (definition) return isVector(definition, scope, seen.add(tree.symbol));
  return axes.every((axis) => isDeclared(scope, `${tree.symbol}_${axis}`));
}

function component(tree: Tree, axis: string, context: Context): V.Value {
  if (!isVector(tree, context.scope)) throw notAVector();
  return evaluate(tree, { ...context, axis });
}

const dot = (a: Tree, b: Tree, context: Context) =>
  V.add(
    ...axes.map((axis) => V.multiply(component(a, axis, context), component(b, axis, context), context.wick)),
  );

function expand(name: string, definition: Tree, context: Context): V.Value {
  if (context.open.includes(name)) throw invalid(`${name} is defined by itself. Define it from other names.`);
  if (context.open.length >= maxDepth) throw tooLarge("a chain of definitions");
  const key = `${name} ${context.wick} ${context.axis}`;
  const inner = { ...context, open: [...context.open, name] };
  const value =
    context.remembered.get(key) ??
    (context.axis ? component(definition, context.axis, inner) : evaluate(definition, inner));
  context.remembered.set(key, value);
  return value;
}

function lookUp(name: string, context: Context): V.Value {
  const { scope, axis } = context;
  const known = scope.known.get(name);
  if (known) {
    const other = known
      .values()
      .some(({ factors }) => factors.some(({ site }) => site.kind === "pair" || site.unit));
    if (context.wick && other)
      throw invalid(`wick orders only bosons and fermions. Define ${name} from those.`);
    return V.of(known);
  }
  const definition = scope.definitions.get(name);
  if (!axis && isVector({ symbol: name }, scope)) {
    throw invalid(`${name} is a vector. Write ${name}_x, ${name}_plus, ${name}^2 or dot(${name}, …).`);
  }
  if (definition) return expand(name, definition, context);
  if (axis) return lookUp(`${name}_${axis}`, { ...context, axis: undefined });
  if (name === "i" || name === "pi") return V.constant(name === "i" ? S.i : S.pi);
  if (name === "oo") throw invalid("operator algebra has no infinity. Use a symbol.");

  const [, symbol = "", suffix = ""] = /^(.+)_(x|y|z|plus|minus)$/.exec(name) ?? [];
  if (!isVector({ symbol }, scope)) return V.constant(assumeNumber(scope, name));
  const along = (wanted: string) => component({ symbol }, wanted, context);
  if (axes.includes(suffix)) return along(suffix);
  const ladder = V.add(along("x"), V.scale(along("y"), suffix === "plus" ? S.i : S.negate(S.i)));
  if (!scope.sites.some((site) => site.name === symbol && site.isPauli)) return ladder;
  scope.notes.add(`${symbol}_plus is (${symbol}_x + i*${symbol}_y)/2`);
  return V.scale(ladder, half);
}

function power(base: Tree, exponent: Tree, context: Context): V.Value {
  const value = evaluate(exponent, context);
  if ("symbol" in base && base.symbol === "e" && !isDeclared(context.scope, "e")) return exp(value, context);
  const scalar = V.asScalar(value);
  const rational = scalar && S.asRational(scalar);
  if (rational?.d === 1n && rational.n % 2n === 0n && isVector(base, context.scope)) {
    return raise(dot(base, base, context), Q.ratio(rational.n, 2), context);
  }
  const raised = evaluate(base, context);
  if (rational) return raise(raised, rational, context);
  if (V.add(raised, V.constant(S.one)).length === 0)
    return exp(V.scale(value, S.multiply(S.i, S.pi)), context);
  throw new Unknown("only rational powers are worked out here. Try the claim at a few exponents");
}

const bracket = (sign: number) => (a: Tree, b: Tree, context: Context) => {
  const values = [evaluate(a, context), evaluate(b, context)];
  return V.add(productOf(values, context), V.scale(productOf(values.toReversed(), context), S.number(sign)));
};

const binary: Record<string, (a: Tree, b: Tree, context: Context) => V.Value> = {
  pow: power,
  dot,
  comm: bracket(-1),
  list: bracket(-1),
  acomm: bracket(1),
  div(a, b, context) {
    const [above, below] = [evaluate(a, context), evaluate(b, context)];
    if (!V.asScalar(above) && !V.asScalar(below)) {
      throw invalid("A/B does not say on which side B divides. Write A*B^(-1) or B^(-1)*A.");
    }
    return productOf([above, inverse(below, context)], context);
  },
};

function apply(name: string, args: Tree[], context: Context): V.Value {
  const { scope } = context;
  const values = () => args.map((arg) => evaluate(arg, context));
  if (name === "add") return V.add(...values());
  if (name === "mul") return productOf(values(), context);
  if (isDeclared(scope, name)) throw invalid(`${name} is not a function. Write ${name}*(…) for a product.`);
  // Whoever takes the adjoint or a commutator of theta or sin(theta) means no real number, whatever the custom.
  for (const arg of ["dag", "conj", "comm", "acomm", "list"].includes(name) ? args : []) {
    const names = namesIn(arg).filter((each) => !["i", "pi", "hbar"].includes(each));
    if (names[0] && names.every((each) => isCustomary(each) && !isDeclared(scope, each)))
      throw undeclared(names[0]);
  }
  const [a, b] = args;
  const [ofOne, ofTwo] = [
    Object.hasOwn(unary, name) && unary[name],
    Object.hasOwn(binary, name) && binary[name],
  ];
  if (ofTwo && a && b && args.length === 2) return ofTwo(a, b, context);
  if (ofOne && a && !b) return ofOne(evaluate(a, context), context);
  if (name === "wick" && a && !b) return evaluate(a, { ...context, wick: true });
  if (name === "list") throw invalid("[A, B] is a commutator here, and there are no lists or matrices.");
  if (ofOne || ofTwo || name === "wick")
    throw invalid(`${name} takes ${ofTwo ? "two arguments" : "one argument"}.`);
  if (/^normal/i.test(name)) {
    throw invalid(
      "every value is rewritten in normal order already. For :A:, which drops commutators, write wick(A).",
    );
  }
  // Bad input is refused, even where the answer is unknown.
  values();
  throw new Unknown(
    `${name}(…) has no exact form here. The functions are comm, acomm, dot, wick, ${Object.keys(unary).slice(1).join(", ")}`,
  );
}

function evaluate(tree: Tree, outer: Context): V.Value {
  if ("number" in tree) return V.constant(S.rational(Q.fromDecimal(tree.number)));
  const context = outer.axis && !isVector(tree, outer.scope) ? { ...outer, axis: undefined } : outer;
  if ("symbol" in tree) return lookUp(tree.symbol, context);
  if (context.axis) {
    const vectors = tree.args.filter((arg) => isVector(arg, context.scope));
    const isLinear = tree.call === "add" ? vectors.length === tree.args.length : vectors.length === 1;
    if (!isLinear || (tree.call === "div" && vectors[0] !== tree.args[0])) throw notAVector();
  }
  return apply(spellings.get(tree.call) ?? tree.call, tree.args, context);
}

export const valueIn = (tree: Tree, scope: Scope): V.Value =>
  evaluate(tree, { scope, wick: false, open: [], remembered: new Map() });

export function numberOf(tree: Tree, scope: Scope): S.Scalar {
  const scalar = V.asScalar(valueIn(tree, scope));
  if (!scalar)
    throw invalid(
      "hbar, a spin, a quantum number and a claimed matrix element must be numbers, not operators.",
    );
  return scalar;
}
