/** Work whose cost grows with a project or its records is done in a process of its own, a few at a time. */
import { text } from "node:stream/consumers";
import { forkChild } from "../../runtime/hosting/child.ts";
import { Refusal, type RefusalCode } from "../../runtime/hosting/refusal.ts";
import { createGate } from "../../sdk/gate.ts";
import type { Chores } from "./main.ts";

type Reply = { value?: unknown; refusal?: { code: RefusalCode; message: string } };
type Shape<Name extends keyof Chores> = Chores[Name] extends (argument: infer Argument) => infer Value
  ? { argument: Argument; value: Awaited<Value> }
  : never;

export type Chore = ReturnType<typeof createChores>;

/** A chore takes and gives JSON. Aborting kills it. One token's get half of the places, so they keep no other's waiting. */
export function createChores(atOnce = 4) {
  const gate = createGate(atOnce);
  const shares = new Map<string, ReturnType<typeof createGate>>();
  return async <Name extends keyof Chores>(
    name: Name,
    argument: Shape<Name>["argument"],
    signal: AbortSignal,
    token?: string,
  ) => {
    using places = new DisposableStack();
    if (token !== undefined) {
      const share = shares.get(token) ?? createGate(Math.ceil(atOnce / 2));
      shares.set(token, share);
      places.use(await share(signal));
    }
    places.use(await gate(signal));
    const child = forkChild("chore");
    const { promise, resolve, reject } = Promise.withResolvers<Reply>();
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort);
    const printed = child.stderr ? text(child.stderr) : "";
    child.on("message", resolve).on("error", reject);
    child.on("close", async () => reject(new Error(`the chore ${name} ended early: ${await printed}`)));
    child.send({ name, argument });
    try {
      const { value, refusal } = await promise;
      if (refusal) throw new Refusal(refusal.code, refusal.message);
      return value as Shape<Name>["value"];
    } finally {
      signal.removeEventListener("abort", abort);
      child.kill("SIGKILL");
    }
  };
}
