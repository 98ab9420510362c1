/** Knows every kernel of an attempt: it has each listed before it starts, and holds them all to one allowance. */
import { rmdirSync } from "node:fs";
import type { AuditRecord } from "../../../kernel/audit/records.ts";
import type { Account } from "../../../kernel/core/state.ts";
import { type Kernel, type KernelOptions, startKernel } from "../../../kernel/kernel.ts";
import type { Overseen } from "../../run.ts";
import { Refusal } from "../refusal.ts";
import type { Assignment } from "../runs/protocol.ts";
import type { Tree } from "../runs/shapes.ts";
import { keptRevocations, type Revocation } from "./kept.ts";
import { processesOf } from "./tree.ts";

interface Reporting {
  /** Settles once the ledger has these records. */
  list(records: string): Promise<void>;
  onSealed(records: string): void;
  onSpent(tokens: number): void;
  onRecord(): void;
}

/** On a full server, a service gets a small share of a processor, and the usual wait would end a sound one. */
const serviceGraceMs = 60_000;

const sum = (accounts: Account[], part: "spent" | "reserved") =>
  accounts.reduce((total, account) => total + account[part], 0);

/** Every grant on a model has a budget, and what is derived from it is charged to that too. */
const rootAccountsOf = (kernel: Kernel): Account[] =>
  kernel
    .processes()
    .flatMap(({ table }) => [...table.values()])
    .flatMap(({ parent, terms }) => (parent ? [] : terms.accounts))
    .filter(({ counter }) => counter === "tokens");

/** A front starts an agent again under its name and a number. */
const succeeds = (holder: string, earlier: string) =>
  holder === earlier || (/^[^/_][^/]*\/[^/]+$/.test(holder) && holder.replace(/-\d+$/, "") === earlier);

export function createOverseer(assignment: Assignment, reporting: Reporting) {
  const { person, allowance } = assignment;
  const live = new Map<string, Kernel>();
  const starting = new Set<Promise<unknown>>();
  const accounts: Account[] = [];
  const begun = Promise.withResolvers<void>();
  const kept = keptRevocations(assignment);
  const revoked = kept.read() ?? [];
  let stopping: { by: string; cutsShort: boolean } | undefined;

  const spent = () => sum(accounts, "spent") + sum(accounts, "reserved");

  function veto(own: Account[], tokens = 0): string | undefined {
    // Its own kernel refuses that, and puts the refusal on record.
    if (own.length === 1 && own.some((one) => one.spent + one.reserved + tokens > one.ceiling))
      return undefined;
    if (spent() + tokens <= allowance) return undefined;
    const reserved = sum(accounts, "reserved");
    const use = `${sum(accounts, "spent")} spent${reserved > 0 ? ` and ${reserved} reserved` : ""}`;
    return `the run has a budget of ${allowance} tokens, with ${use}, so ${tokens} more cannot be reserved`;
  }

  /** A restart must not give back what a person has taken away. This runs before the holder's first call is read. */
  function revokeAgain(kernel: Kernel, record: AuditRecord): void {
    if (revoked.length === 0 || (record.type !== "start" && record.type !== "grant")) return;
    const holder = record.type === "start" ? record.process : record.holder;
    for (const { id, name } of record.grants) {
      const earlier = revoked.find((one) => succeeds(holder, one.holder) && one.name === name);
      if (earlier && id) kernel.revoke(id, earlier.by);
    }
  }

  async function start(options: KernelOptions): Promise<Overseen> {
    const { run: records, policy } = options;
    try {
      await reporting.list(records);
    } catch (error) {
      rmdirSync(options.folder);
      throw error;
    }
    const own: Account[] = [];
    const kernel: Kernel = await startKernel({
      ...options,
      policy: {
        ...policy,
        limits: { ...policy.limits, serviceGraceMs },
        start: policy.start.map((root) => ({ ...root, args: { person, ...Object(root.args) } })),
      },
      vetoReserve: ({ tokens }) => veto(own, tokens),
      onRecord(record) {
        revokeAgain(kernel, record);
        options.onRecord?.(record);
        if (["reserve", "spend", "result"].includes(record.type)) reporting.onSpent(spent());
        reporting.onRecord();
      },
    });
    own.push(...rootAccountsOf(kernel));
    accounts.push(...own);
    const done = kernel.done.then((result) => {
      live.delete(records);
      reporting.onSpent(spent());
      if (result.sealed) reporting.onSealed(records);
      return result;
    });
    live.set(records, { ...kernel, done });
    begun.resolve();
    return {
      ...kernel,
      done,
      leave() {
        if (stopping?.cutsShort) kernel.interrupt(stopping.by);
        return stopping && { closedBy: stopping.by };
      },
    };
  }

  return {
    begun: begun.promise,
    revoked: [...revoked],
    start(options: KernelOptions): Promise<Overseen> {
      const started = start(options);
      const settled = started.catch(() => {}).finally(() => starting.delete(settled));
      starting.add(settled);
      return started;
    },
    /** Each kernel then names `by` as it ends. One whose work is cut short is sealed as interrupted. */
    expectStop(by: string, cutsShort: boolean): void {
      stopping ??= { by, cutsShort };
    },
    /** Ends what is still running, and waits for the seals. */
    async interruptAll(): Promise<void> {
      await Promise.all(starting);
      const kernels = [...live.values()];
      for (const kernel of kernels) kernel.interrupt(stopping?.by ?? "kernel");
      await Promise.all(kernels.map(({ done }) => done));
    },
    tree: (): Tree => ({
      kernels: [...live].map(([records, kernel]) => ({ records, processes: processesOf(kernel) })),
    }),
    revoke(records: string, capability: string, by: string): Revocation {
      const kernel = live.get(records);
      const held = kernel
        ?.processes()
        .flatMap(({ table }) => [...table.values()])
        .find(({ id }) => id === capability);
      if (!held || !kernel?.revoke(capability, by).ok)
        throw new Refusal("not_found", `the run has no live capability ${capability} in ${records}.`);
      const revocation = { holder: held.holder.path, name: held.name, by };
      // A loan for one call ends with that call, and is never given again.
      if (!held.holder.service || !held.parent) {
        revoked.push(revocation);
        kept.write(revoked);
      }
      return revocation;
    },
  };
}
