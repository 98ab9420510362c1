/** The heads that the syntax itself knows. */
import { refuse } from "./tokens.ts";
import type { Tree } from "./tree.ts";

const arities = new Map(Object.entries({ neg: 1, div: 2, pow: 2 }));

/** None can be a symbol, so `sin x` is no product, and `["sin", "x"]` is no list. */
export const reserved: ReadonlySet<string> = new Set(
  `add neg mul div pow list sqrt exp log ln abs sign conj conjugate factorial factorial2 binomial erf erfc
  sin cos tan cot sec csc asin acos atan acot arcsin arccos arctan atan2 sinh cosh tanh coth sech asinh acosh atanh
  dag dagger adjoint comm commutator acomm anticomm anticommutator dot wick kron trace det inv transpose expm
  eye eigenvalues ket dm diff integrate sum limit subs hermite legendre laguerre Ylm airyai airybi
  besselj bessely besseli besselk is_hermitian is_unitary is_positive is_density`.split(/\s+/),
);

export function callOf(call: string, args: Tree[]): Tree {
  const arity = arities.get(call);
  if (arity && args.length !== arity)
    refuse(`${call} takes ${arity === 1 ? "one argument" : "two arguments"}`);
  const [first] = args;
  if (!first) return refuse(call === "list" ? "a list may not be empty" : `${call} needs an argument`);
  return (call === "add" || call === "mul") && args.length === 1 ? first : { call, args };
}
