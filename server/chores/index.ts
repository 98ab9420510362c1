/** Work whose cost grows with a project or its records is done in a process of its own, a few at a time. */
import { addAbortListener } from "node:events";
import { text } from "node:stream/consumers";
import { forkChild } from "../../runtime/hosting/child.ts";
import { Refusal, type RefusalCode } from "../../runtime/hosting/refusal.ts";
import { createGate, gatePerCaller } from "../../sdk/gate.ts";
import type { Chores } from "./main.ts";

type Reply = { value?: unknown; refusal?: { code: RefusalCode; message: string } };
type Shape<Name extends keyof Chores> = Chores[Name] extends (argument: infer Argument) => infer Value
  ? { argument: Argument; value: Awaited<Value> }
  : never;

export type Chore = ReturnType<typeof createChores>;

async function inChild(name: keyof Chores, argument: unknown, signal: AbortSignal): Promise<unknown> {
  signal.throwIfAborted();
  const child = forkChild("chore");
  const { promise, resolve, reject } = Promise.withResolvers<Reply>();
  using _ = addAbortListener(signal, reject);
  const printed = child.stderr ? text(child.stderr) : "";
  child.on("message", resolve).on("error", reject);
  child.on("close", async () => reject(new Error(`the chore ${name} ended early: ${await printed}`)));
  child.send({ name, argument });
  const { value, refusal } = await promise.finally(() => child.kill("SIGKILL"));
  if (refusal) throw new Refusal(refusal.code, refusal.message);
  return value;
}

/**
 * A chore takes and gives JSON. Aborting kills it, and throws the signal's reason. One token's get half of the places, so
 * they keep no other's waiting.
 */
export function createChores(atOnce = 4) {
  const [gate, inShare] = [createGate(atOnce), gatePerCaller(Math.ceil(atOnce / 2))];
  return async <Name extends keyof Chores>(
    name: Name,
    argument: Shape<Name>["argument"],
    signal: AbortSignal,
    token?: string,
  ) => {
    async function inTurn() {
      using _turn = await gate(signal);
      return (await inChild(name, argument, signal)) as Shape<Name>["value"];
    }
    try {
      return await (token === undefined ? inTurn() : inShare({ caller: token, signal }, inTurn));
    } catch (error) {
      signal.throwIfAborted();
      throw error;
    }
  };
}
