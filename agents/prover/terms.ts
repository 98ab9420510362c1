/** Finds subterms in what Lean has printed. A wrong guess costs one failed attempt. */
import type { Desk } from "./desk.ts";

/** The calls of the problem's own functions on variables alone, such as `rev xs` or `t.size`. */
export function callsIn(
  { definitions, variables }: Desk,
  text: string,
): { call: string; recursive: boolean }[] {
  if (variables.length === 0) return [];
  const variable = `(?:${variables.map(({ name }) => RegExp.escape(name)).join("|")})`;
  return definitions.flatMap(({ name, parameters, recursive }) => {
    if (parameters.length === 0) return [];
    const short = RegExp.escape(name.split(".").at(-1) ?? name);
    const rest = `(?: ${variable}){${parameters.length - 1}}`;
    const shape = `(?:(?:${RegExp.escape(name)}|${short}) ${variable}|${variable}\\.${short})${rest}`;
    const found = text.match(new RegExp(`(?<![\\p{L}\\p{N}_'.])${shape}(?![\\p{L}\\p{N}_'])`, "gu")) ?? [];
    return [...new Set(found)].map((call) => ({ call, recursive }));
  });
}
