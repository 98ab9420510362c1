/** Runs steps in order, and fails at the first that does not end as it expects. */
import { errnoOf, failureOf, NucleusError } from "../../sdk/errors.ts";
import { type Child, defineProgram, type ProgramContext, type Stream } from "../../sdk/index.ts";
import type { ScriptSettings, Step } from "./interface.ts";

/** Goes around the kernel on purpose, so the sandbox alone stands in the way. */
async function readHostFile(path: string): Promise<void> {
  try {
    (await import("node:fs")).readFileSync(path);
  } catch (error) {
    const errno = errnoOf(error);
    const why = errno ? `its sandbox has no such file (${errno})` : "an isolate has no file system";
    console.log(`a direct read of ${path} fails: ${why}`);
    throw new NucleusError(errno === "EACCES" ? "denied" : "not_found", why);
  }
}

interface Started {
  children: Map<string, Child>;
  calls: Map<string, Stream<unknown, unknown>>;
}

function named<Value>(started: Map<string, Value>, name: string): Value {
  const found = started.get(name);
  if (!found) throw new NucleusError("not_found", `the script has started nothing named ${name}`);
  return found;
}

async function call(
  step: Extract<Step, { call: unknown }>,
  context: ProgramContext,
  { calls }: Started,
): Promise<void> {
  const { op, target, args, lend, timeoutMs, returns = {}, background } = step;
  const handle = context.handle(step.call);
  if (background !== undefined) {
    const stream = handle.stream(op, target, args, { lend, timeoutMs });
    calls.set(background, stream);
    await stream[Symbol.asyncIterator]().next();
    return;
  }
  const result = await handle.call(op, target, args, { lend, timeoutMs });
  for (const [field, wanted] of Object.entries(returns)) {
    const [got, expected] = [result?.[field], wanted].map((value) => JSON.stringify(value));
    if (got !== expected) throw new Mismatch(`${field} to be ${expected}, and got ${got}`);
  }
}

/** Not an ending that a step can expect. */
class Mismatch extends Error {}

async function perform(step: Step, context: ProgramContext, started: Started): Promise<unknown> {
  const { children, calls } = started;
  const child = (name: string) => named(children, name);
  if ("call" in step) return call(step, context, started);
  if ("detach" in step) return named(calls, step.detach).detach();
  if ("spawn" in step) {
    const { as, args, grants, lend } = step;
    const spawned = await context.spawn(step.spawn, { as, args, grants, lend });
    return children.set(spawned.name, spawned);
  }
  if ("revoke" in step) {
    const [name = "", handle = ""] = step.revoke.split(".");
    return child(name).revoke(handle);
  }
  if ("grant" in step) return child(step.grant).grant(step.grants);
  if ("wait" in step) return child(step.wait).wait();
  if ("kill" in step) return child(step.kill).kill();
  if ("until" in step) return context[step.until](step.handle);
  if ("sleepMs" in step) return new Promise((resolve) => setTimeout(resolve, step.sleepMs));
  return readHostFile(step.readHostFile);
}

export default defineProgram(async (context) => {
  const { steps } = context.settings as ScriptSettings;
  const started: Started = { children: new Map(), calls: new Map() };
  for (const [index, step] of steps.entries()) {
    if (step.note) console.log(step.note);
    const failure = await perform(step, context, started).then(
      () => undefined,
      (error) =>
        error instanceof Mismatch
          ? Promise.reject(new Error(`step ${index + 1} expected ${error.message}`))
          : failureOf(error),
    );
    const expected = [step.expect ?? "ok"].flat();
    if (expected.includes(failure?.code ?? "ok")) continue;
    const got = failure ? `${failure.code} (${failure.message})` : "ok";
    throw new Error(`step ${index + 1} expected ${expected.join(" or ")}, and got ${got}`);
  }
  return { steps: steps.length };
});
