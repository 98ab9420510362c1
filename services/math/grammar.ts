/** From text to a tree. What two readers could take in two ways is refused. */
import { callOf, reserved } from "./heads.ts";
import { refuse, tokensOf } from "./tokens.ts";
import type { Tree } from "./tree.ts";

export const deepest = 64;
export const tooDeep = `an expression may nest at most ${deepest} deep`;

const postfixes = new Map(Object.entries({ "!": "factorial", "!!": "factorial2", "†": "dag" }));
/** Before a parenthesis, these are factors. */
const constants = ["i", "pi", "hbar"];

export function parseText(text: string): Tree {
  const tokens = tokensOf(text);
  let [at, depth] = [0, 0];

  const sees = (sign: string) => tokens[at]?.kind === "sign" && tokens[at]?.text === sign;
  const takes = (sign: string) => sees(sign) && ++at > 0;
  const seesFactor = () => (tokens[at]?.kind ?? "sign") !== "sign" || ["(", "[", "√"].some(sees);
  const stuck = (wanted: string): never =>
    refuse(
      `expected ${wanted}, but found ${at < tokens.length ? JSON.stringify(tokens[at]?.text) : "the end"}`,
    );

  function nested(parse: () => Tree): Tree {
    if (++depth > deepest) refuse(tooDeep);
    const tree = parse();
    depth--;
    return tree;
  }

  function itemsUntil(closer: string): Tree[] {
    if (takes(closer)) return [];
    const items = [nested(sum)];
    while (takes(",")) items.push(nested(sum));
    return takes(closer) ? items : stuck(`"${closer}"`);
  }

  function root(): Tree {
    const isBare = !sees("(");
    const radicand = nested(primary);
    if (isBare && (sees("^") || sees("!") || (seesFactor() && !tokens[at]?.spaced)))
      refuse("it is unclear how far √ reaches. Write sqrt(2*x) or sqrt(2)*x");
    return callOf("sqrt", [radicand]);
  }

  function primary(): Tree {
    if (takes("[")) return callOf("list", itemsUntil("]"));
    if (takes("√")) return root();
    if (takes("(")) {
      const inner = nested(sum);
      if (sees(",")) refuse("write a list in square brackets, as [a, b]");
      return takes(")") ? inner : stuck('")"');
    }
    const token = tokens[at];
    if (!token || token.kind === "sign") return stuck("a number, a name or a parenthesis");
    at++;
    const { kind, text } = token;
    if (kind === "number") return { number: text };
    const isCall = reserved.has(text) || (!tokens[at]?.spaced && !constants.includes(text));
    if (isCall && takes("(")) return callOf(text, itemsUntil(")"));
    if (reserved.has(text)) refuse(`${text} is a function. Write ${text}(x), or ${text}(x)^2 for its square`);
    return { symbol: text };
  }

  function power(isExponent = false): Tree {
    let base = primary();
    for (
      let head = postfixes.get(tokens[at]?.text ?? "");
      head;
      head = postfixes.get(tokens[at]?.text ?? "")
    ) {
      if (isExponent && head === "dag") refuse("it is unclear what † applies to. Write dag(a^2) or dag(a)^2");
      base = callOf(head, [base]);
      at++;
    }
    return takes("^") ? callOf("pow", [base, nested(() => signed(() => power(true)))]) : base;
  }

  function signed(parse: () => Tree): Tree {
    const rest = () => nested(() => signed(parse));
    if (takes("-")) return callOf("neg", [rest()]);
    return takes("+") ? rest() : parse();
  }

  function product(): Tree {
    let factors = [power()];
    for (;;) {
      if (takes("*")) factors.push(signed(power));
      else if (takes("/")) {
        factors = [callOf("div", [callOf("mul", factors), signed(power)])];
        if (seesFactor()) refuse("it is unclear what / divides by. Write a/(b*c) or (a/b)*c");
      } else if (tokens[at]?.kind === "number") refuse(`write * before ${tokens[at]?.text}`);
      else if (seesFactor()) factors.push(power());
      else return callOf("mul", factors);
    }
  }

  function sum(): Tree {
    const terms = [signed(product)];
    while (sees("+") || sees("-"))
      terms.push(tokens[at++]?.text === "+" ? signed(product) : callOf("neg", [signed(product)]));
    return callOf("add", terms);
  }

  const tree = sum();
  return at < tokens.length ? stuck("an operator") : tree;
}
