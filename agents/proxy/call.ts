/** One call on behalf of one connection. */
import { Buffer } from "node:buffer";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { failureOf } from "../../sdk/errors.ts";
import type { Route, Router } from "./routes.ts";
import type { Traffic } from "./traffic.ts";

export interface Network {
  router: Router;
  traffic: Traffic;
}

interface Carried {
  op: "request" | "connect";
  route: Route;
  args: object;
  /** The first chunk of input. Unlike `args` it is not recorded, so it may hold a key. */
  head?: object;
  from?: Readable;
  /** The call is cancelled when this closes. */
  to: Writable;
  /** Given the first chunk, which says that the other end has answered. */
  onHead(head: unknown): void;
}

/** Settles when all of the answer has been written to `to`, which it leaves open. */
export async function carry(
  { router, traffic }: Network,
  { op, route, args, head, from, to, onHead }: Carried,
) {
  const gone = new AbortController();
  const { signal } = gone;
  if (to.destroyed) gone.abort();
  to.once("close", () => gone.abort());
  using turn = await traffic.takeTurn(signal);

  let answered = false;
  try {
    const input = (async function* () {
      if (head) yield head;
      if (from) yield* turn.upload(from);
    })();
    for await (const chunk of route.handle.stream(op, route.target, args, { input, signal })) {
      if (!answered) onHead(chunk);
      // The next chunk is taken only once this one is written, which holds the server back.
      else if (!to.write(Buffer.from(Object(chunk).base64, "base64"))) await once(to, "drain", { signal });
      answered = true;
    }
  } catch (error) {
    if (failureOf(error).code === "exhausted") router.markSpent(route.handle);
    throw error;
  }
  if (!answered) throw new Error("the service gave no answer");
}
