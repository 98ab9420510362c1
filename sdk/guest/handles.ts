import { NucleusError, type Outcome } from "../errors.ts";
import type { HandleInfo, StreamMessage } from "../protocol.ts";
import { findCover } from "../targets/index.ts";
import type { CallOptions, Grants, Handle, Stream } from "../types.ts";
import { createDuplex, type Duplex } from "./duplex.ts";
import { type Link, unwrap } from "./link.ts";

/** Handle numbers start at 1, so a name that is not held becomes the kernel's `bad_handle`, on the record. */
const neverHeld = 0;

export type Handles = ReturnType<typeof createHandles>;

/** This process's handles, and the calls that it makes through them. */
export function createHandles(link: Link) {
  const named: Record<string, Handle> = Object.create(null);
  const genuine = new WeakSet<object>();
  const awaited = new Map<string, PromiseWithResolvers<Handle>>();
  /** For each named handle that is live, what settles when it dies. */
  const live = new Map<number, PromiseWithResolvers<void>>();
  const duplexes = new Map<number, { duplex: Duplex; keepChunks: boolean; began(call: string): void }>();

  function numberOf(from: unknown, known: Record<string, Handle>): unknown {
    if (typeof from === "string") return known[from]?.handle ?? neverHeld;
    return typeof from === "object" && from !== null && "handle" in from ? from.handle : from;
  }

  /** Anything malformed is passed along, for the kernel to refuse. */
  function toWire(grants: Grants | undefined, known = named): unknown {
    if (typeof grants !== "object" || grants === null) return grants;
    const entries = Object.entries(grants).map(([name, grant]) => {
      if (typeof grant !== "object" || grant === null) return [name, grant];
      // By identity: a changed copy, such as `{ ...handle, ops }`, must be refused and not passed on whole.
      if (!("from" in grant)) return [name, genuine.has(grant) ? { from: grant.handle } : grant];
      return [name, { ...grant, from: numberOf(grant.from, known) }];
    });
    return Object.fromEntries(entries);
  }

  function wrap(info: HandleInfo, known = named): Handle {
    function open(op: string, target: string, args: unknown, options: CallOptions, keepChunks: boolean) {
      const { signal, timeoutMs, input } = options;
      if (typeof op !== "string" || typeof target !== "string") {
        throw new NucleusError("invalid", "a call's op and target are strings");
      }
      if (
        timeoutMs !== undefined &&
        !(Number.isInteger(timeoutMs) && timeoutMs >= 0 && timeoutMs < 2 ** 31)
      ) {
        throw new NucleusError("invalid", "timeoutMs is a whole number from 0 to 2147483647");
      }
      if (signal?.aborted) throw new NucleusError("cancelled", "the call was cancelled before it began");

      const { promise, resolve, reject } = Promise.withResolvers<Outcome>();
      const lend = toWire(options.lend, known);
      const cancel = () => duplexes.has(id) && link.send({ t: "cancel", id });
      const id = link.begin(
        {
          t: "call",
          handle: info.handle,
          op,
          target,
          args,
          lend,
          timeoutMs,
          input: input && true,
          announce: keepChunks || undefined,
        },
        (outcome) => {
          signal?.removeEventListener("abort", cancel);
          duplexes.delete(id);
          duplex.close();
          resolve(outcome);
        },
      );
      const duplex = createDuplex(link, id);
      const began = Promise.withResolvers<string>();
      duplexes.set(id, { duplex, keepChunks, began: began.resolve });
      signal?.addEventListener("abort", cancel);
      if (input) {
        feed(id, duplex, input).catch((error) => {
          reject(error);
          cancel();
        });
      }
      return { outcome: promise, duplex, cancel, began: began.promise };
    }

    const wrapped: Handle = {
      ...info,
      async call(op, target = ".", args, options) {
        // A call with no options needs no streams and cannot be cancelled, and most are such.
        if (!options && typeof op === "string" && typeof target === "string") {
          return link.ask({ t: "call", handle: info.handle, op, target, args });
        }
        return unwrap(await open(op, target, args, options ?? {}, false).outcome);
      },
      stream<Chunk, Value>(op: string, target = ".", args?: unknown, options = {}): Stream<Chunk, Value> {
        const { outcome, duplex, cancel, began } = open(op, target, args, options, true);
        const result = outcome.then(unwrap<Value>);
        // A failure also ends the iteration, so a caller need not look at `result`.
        result.catch(() => {});
        return {
          result,
          async detach() {
            const call = await Promise.race([began, result.then(() => began)]);
            await forKernel("detach", info.service, known).call("detach", info.service, { call });
          },
          async *[Symbol.asyncIterator]() {
            try {
              yield* duplex.read() as AsyncGenerator<Chunk>;
              await result;
            } finally {
              cancel();
            }
          },
        };
      },
    };
    genuine.add(wrapped);
    return Object.freeze(wrapped);
  }

  async function feed(id: number, duplex: Duplex, input: NonNullable<CallOptions["input"]>): Promise<void> {
    for await (const chunk of input) await duplex.write(chunk);
    link.send({ t: "end", id });
  }

  function handle(which: string | number): Handle {
    const held =
      typeof which === "string" ? named[which] : Object.values(named).find((h) => h.handle === which);
    const number = typeof which === "number" && Number.isFinite(which) ? which : neverHeld;
    const nothing = { service: "", ops: [], scope: [], except: [], ask: [], delegate: 0 };
    return held ?? wrap({ handle: number, name: String(which), ...nothing });
  }

  /** The first handle that allows a kernel op. Failing that the nearest, so that the refusal is recorded. */
  function forKernel(op: string, target: string, known = named): Handle {
    const isDead = (held: Handle) => Number(named[held.name] === held && !live.has(held.handle));
    const kernel = Object.values(known)
      .filter((held) => held.service === "kernel")
      .sort((a, b) => isDead(a) - isDead(b) || a.handle - b.handle);
    const withOp = kernel.filter((held) => held.ops.includes(op));
    const allows = (held: Handle) =>
      findCover("name", held.scope, target) && !findCover("name", held.except, target);
    return withOp.find(allows) ?? withOp[0] ?? kernel[0] ?? handle(neverHeld);
  }

  return {
    named,
    wrap,
    toWire,
    handle,
    add(infos: HandleInfo[]): void {
      for (const info of infos) {
        const added = wrap(info);
        named[info.name] = added;
        live.set(info.handle, Promise.withResolvers());
        awaited.get(info.name)?.resolve(added);
        awaited.delete(info.name);
      }
    },
    async granted(name: string): Promise<Handle> {
      if (named[name]) return named[name];
      const waiter = awaited.get(name) ?? Promise.withResolvers<Handle>();
      awaited.set(name, waiter);
      return waiter.promise;
    },
    revoked: async (name: string): Promise<void> => live.get(handle(name).handle)?.promise,
    markDead(number: number): void {
      live.get(number)?.resolve();
      live.delete(number);
    },
    forKernel,
    began: (id: number, call: string) => duplexes.get(id)?.began(call),
    receive(id: number, message: StreamMessage): void {
      const call = duplexes.get(id);
      if (message.t === "chunk" && !call?.keepChunks) link.send({ t: "ack", id });
      else call?.duplex.receive(message);
    },
  };
}
