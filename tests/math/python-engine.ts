/** The real main.py in one warm process, behind the tools' own schemas and the real parser. */
import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { afterAll, expect, test } from "vitest";
import { fetchPython } from "../../runtime/math/python.ts";
import { type MathResult, mathTools, resultSchema } from "../../services/math/interface.ts";
import { expression } from "../../services/math/syntax.ts";

export const mainPath = join(import.meta.dirname, "../../services/math/python/main.py");

type Args = Record<string, unknown>;

/** Ends with the test file. `call` rejects with the engine's message if it finds the input invalid. */
export function startEngine(args = [mainPath]) {
  const child = spawn(join(fetchPython(), "bin/python"), ["-I", ...args], { stdio: ["pipe", "pipe", 2] });
  if (!child.stdin || !child.stdout) throw new Error("Python has no pipes");
  const { stdin } = child;
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  afterAll(() => void stdin.end());

  async function send(tool: string, input: unknown, timeMs?: number): Promise<MathResult> {
    stdin.write(`${JSON.stringify({ tool, input, timeMs })}\n`);
    const reply = JSON.parse((await lines.next()).value);
    if ("invalid" in reply) throw new Error(reply.invalid);
    return resultSchema.parse(reply.result);
  }

  const call = async (tool: string, given: Args) =>
    send(tool, mathTools[tool]?.input(expression).parse(given));

  /** Tests that the first claim holds and that the second fails, both as `kind`. */
  function decides(name: string, tool: string, given: Args, right: unknown, wrong: unknown, kind = "exact") {
    test(name, async () => {
      const held = await call(tool, { ...given, claim: right });
      expect(held, JSON.stringify(held)).toMatchObject({ verdict: "holds", kind });
      const failed = await call(tool, { ...given, claim: wrong });
      expect(failed.verdict, JSON.stringify(failed)).toBe("fails");
    });
  }

  function answers(name: string, tool: string, given: Args, verdict: string, note = /./) {
    test(name, async () => {
      const result = await call(tool, given);
      expect(result, JSON.stringify(result)).toMatchObject({ verdict, note: expect.stringMatching(note) });
    });
  }

  const refuses = (name: string, tool: string, given: Args, advice: RegExp) =>
    test(name, () => expect(call(tool, given)).rejects.toThrow(advice));

  return { send, call, decides, answers, refuses };
}
