/** What each project has on the disk, and what uploads in flight are about to add. */
import { createGate } from "../../../sdk/gate.ts";
import { placesOf } from "../places.ts";
import { Refusal } from "../refusal.ts";
import { inUnits, openUp, sizesOf } from "./disk.ts";
import { countedIn } from "./folders.ts";
import type { Rows } from "./rows.ts";
import type { Project } from "./shapes.ts";

interface Account {
  claimed: number;
  /** All that was ever put in place, so that a measurement which began earlier does not lose it. */
  added: number;
  /** When the latest measurement began. */
  measured: number;
  /** The latest one failed. */
  isUnknown?: boolean;
}

const usage = ({ name, usedBytes, quotaBytes }: Project) =>
  `the project ${name} uses ${inUnits(usedBytes)} of its quota of ${inUnits(quotaBytes)}. Delete files, or ask an operator for more.`;

type Quota = ReturnType<typeof openQuota>;
export type Claim = ReturnType<Quota["claim"]>;

export function openQuota(root: string, rows: Rows, signal: AbortSignal) {
  const accounts = new Map<string, Account>();
  const gate = createGate(2);

  function accountOf(name: string): Account {
    const account = accounts.get(name) ?? { claimed: 0, added: 0, measured: Number.NEGATIVE_INFINITY };
    accounts.set(name, account);
    return account;
  }

  const foldersOf = (name: string) => countedIn(placesOf(root, name));

  async function measureTogether(names: string[]): Promise<boolean> {
    const began = performance.now();
    const before = names.map((name) => ({ name, account: accountOf(name), added: accountOf(name).added }));
    const sizes = await sizesOf(names.flatMap(foldersOf), signal).catch(() => undefined);
    signal.throwIfAborted();
    for (const { name, account, added } of sizes ? before : []) {
      const own = sizes?.splice(0, foldersOf(name).length) ?? [];
      if (account !== accounts.get(name) || account.measured > began) continue;
      Object.assign(account, { measured: began, isUnknown: false });
      rows.setUsed(
        name,
        own.reduce((sum, bytes) => sum + bytes, account.added - added + rows.storedBytes(name)),
      );
    }
    return sizes !== undefined;
  }

  async function measureOne(name: string): Promise<void> {
    if (await measureTogether([name])) return;
    await openUp(foldersOf(name), "rX").catch(() => {});
    if (!(await measureTogether([name]))) accountOf(name).isUnknown = true;
  }

  /** One pass for them all, unless one of them spoils it. */
  async function measure(names: string[]): Promise<void> {
    if (names.length > 1 && (await measureTogether(names))) return;
    for (const name of names) await measureOne(name);
  }

  /** Why no run may be live in it, if so. */
  function faultOf(project: Project): string | undefined {
    if (accountOf(project.name).isUnknown) return "the project's files could not be measured for its quota.";
    return project.usedBytes > project.quotaBytes ? usage(project) : undefined;
  }

  /** For a request, which waits its turn, and needs none if a measurement has begun meanwhile. */
  async function refresh(name: string, maxAgeMs = 0): Promise<void> {
    const since = performance.now() - maxAgeMs;
    if (accountOf(name).measured > since) return;
    using _turn = await gate(signal);
    if (accountOf(name).measured <= since && rows.find(name)) await measureOne(name);
  }

  /** Room that is held until it is kept or disposed of, so that two uploads cannot both take the last of it. */
  function claim(name: string) {
    const account = accountOf(name);
    let held = 0;
    function room(): number {
      const { quotaBytes = 0, usedBytes = 0 } = rows.find(name) ?? {};
      return quotaBytes - usedBytes - (account.claimed - held);
    }
    function set(bytes: number): void {
      account.claimed += bytes - held;
      held = bytes;
    }
    return {
      /** The most that it could hold. */
      room,
      async hold(bytes: number): Promise<void> {
        if (bytes === held) return;
        if (bytes > room()) await refresh(name);
        const project = bytes > room() && rows.find(name);
        if (project) throw new Refusal("quota", `this does not fit: ${usage(project)}`);
        set(bytes);
      },
      /** It is now in the project. */
      keep(): void {
        account.added += held;
        rows.setUsed(name, (rows.find(name)?.usedBytes ?? 0) + held);
        set(0);
      },
      [Symbol.dispose]: () => set(0),
    };
  }

  return { measure, refresh, faultOf, claim, forget: (name: string): void => void accounts.delete(name) };
}
