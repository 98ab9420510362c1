import { NucleusError, type Outcome } from "../errors.ts";
import type { HandleInfo, ServiceInterface } from "../protocol.ts";
import type { Child, Grants, Handle, Narrowing, SpawnOptions } from "../types.ts";
import type { Handles } from "./handles.ts";
import { type Link, unwrap } from "./link.ts";

interface News {
  ended: PromiseWithResolvers<Outcome>;
  offered: PromiseWithResolvers<ServiceInterface | undefined>;
  /** The spawn's reply and the child's end can be handled in either order; the second drops the entry. */
  halfDone: boolean;
}

export function createChildren(link: Link, handles: Handles) {
  const news = new Map<string, News>();

  function newsOf(name: string): News {
    const entry = news.get(name) ?? {
      ended: Promise.withResolvers(),
      offered: Promise.withResolvers(),
      halfDone: false,
    };
    news.set(name, entry);
    return entry;
  }

  function claim(name: string): News {
    const entry = newsOf(name);
    if (entry.halfDone) news.delete(name);
    entry.halfDone = true;
    return entry;
  }

  /** `known` holds the handles that names refer to: in a service, the call's loans as well. */
  async function spawn(program: string, options: SpawnOptions = {}, known = handles.named): Promise<Child> {
    const { lend, grants, ...rest } = options;
    const args = { ...rest, grants: handles.toWire(grants, known) };
    const { handle } = handles.forKernel("spawn", program, known);
    if (typeof program !== "string") throw new NucleusError("invalid", "a program's name is a string");
    const { name: child } = await link.ask<{ name: string }>({
      t: "call",
      handle,
      op: "spawn",
      target: program,
      args,
      lend: handles.toWire(lend, known),
    });
    const { ended, offered } = claim(child);
    return {
      name: child,
      wait: async () => unwrap(await ended.promise),
      kill: () => link.ask({ t: "kill", child }),
      revoke: (name) => link.ask({ t: "revoke", child, name: String(name) }),
      grant(first: Grants | string, second?: Narrowing | Handle) {
        const more = typeof first === "string" ? ({ [first]: second } as Grants) : first;
        return link.ask({ t: "grant", child, grants: handles.toWire(more, known) });
      },
      async serve(name) {
        const offer = await offered.promise;
        if (!offer) {
          unwrap(await ended.promise);
          throw new NucleusError("unavailable", `${child} ended without offering a service`);
        }
        const server = handles.forKernel("serve", name, known);
        return handles.handle(
          (await server.call<HandleInfo>("serve", name, { interface: offer, child })).handle,
        );
      },
    };
  }

  return {
    spawn,
    offered: (child: string, offer: ServiceInterface) => newsOf(child).offered.resolve(offer),
    ended(child: string, outcome: Outcome): void {
      const { ended, offered } = claim(child);
      offered.resolve(undefined);
      ended.resolve(outcome);
    },
  };
}
