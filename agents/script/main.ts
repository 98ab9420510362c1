/** Runs steps in order, and fails at the first that does not end as it expects. */
import { errnoOf, failureOf, NucleusError } from "../../sdk/errors.ts";
import { type Child, defineProgram, type ProgramContext } from "../../sdk/index.ts";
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

async function perform(step: Step, context: ProgramContext, children: Map<string, Child>): Promise<unknown> {
  function child(name: string): Child {
    const found = children.get(name);
    if (!found) throw new NucleusError("not_found", `the script has spawned no child named ${name}`);
    return found;
  }

  if ("call" in step) {
    const { op, target, args, lend, timeoutMs } = step;
    return context.handle(step.call).call(op, target, args, { lend, timeoutMs });
  }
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
  const children = new Map<string, Child>();
  for (const [index, step] of steps.entries()) {
    if (step.note) console.log(step.note);
    const failure = await perform(step, context, children).then(() => undefined, failureOf);
    const expected = [step.expect ?? "ok"].flat();
    if (expected.includes(failure?.code ?? "ok")) continue;
    const got = failure ? `${failure.code} (${failure.message})` : "ok";
    throw new Error(`step ${index + 1} expected ${expected.join(" or ")}, and got ${got}`);
  }
  return { steps: steps.length };
});
