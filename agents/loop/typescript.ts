/** Turns a model's TypeScript into the source of one function, with Node's own compiler. */
import { stripTypeScriptTypes } from "node:module";
import { errnoOf, messageOf, NucleusError } from "../../sdk/errors.ts";

const moduleSyntax = /^\s*(import|export)\b(?!\s*[(.])/m;

/** Stripping keeps line numbers. Enums need more, which Node 26 no longer offers. */
function compile(source: string): string {
  try {
    return stripTypeScriptTypes(source);
  } catch (error) {
    try {
      return stripTypeScriptTypes(source, { mode: "transform" });
    } catch (second) {
      throw errnoOf(second) === "ERR_INVALID_TYPESCRIPT_SYNTAX" ? second : error;
    }
  }
}

/** Models often end with a bare call of their own main(), whose value or failure would be lost. */
const withLastCallReturned = (code: string) =>
  code.replace(/(?<=[;}]\s*\n)(await )?\w+\(\)(\.catch\([\w.]+\))?;?\s*$/, "return $&");

export function asJavaScript(code: string): string {
  try {
    return compile(`async function main(tools) {${withLastCallReturned(code)}\n}`);
  } catch (error) {
    // Node puts the place first in the stack, as a file's name and a line.
    const [, line] = /^[^\n]*:(\d+)\n/.exec(String(Object(error).stack)) ?? [];
    const advice = moduleSyntax.test(code)
      ? " It is the body of a function: leave out import and export, call tools, and return the result."
      : "";
    const why = messageOf(error).replace(/\.?$/, ".");
    throw new NucleusError(
      "invalid",
      `the code cannot be read${line ? `, at line ${line}` : ""}: ${why}${advice}`,
    );
  }
}
