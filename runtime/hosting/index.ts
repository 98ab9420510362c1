/** All that a server does, without HTTP. */
import type { Logger } from "pino";
import { findCgroups } from "../../kernel/sandbox/cgroups.ts";
import { usesCgroups } from "../host.ts";
import { lock } from "../lock.ts";
import { shown, stateFolderOf } from "../places.ts";
import { loadSealKey } from "../seal-key.ts";
import { followMove } from "./backup/relocate.ts";
import type { Base } from "./base.ts";
import { leaveAutogroups } from "./child.ts";
import { readServerConfig } from "./config.ts";
import { openLedger } from "./ledger/index.ts";
import { configFileOf } from "./places.ts";
import { openProjects } from "./projects/index.ts";
import { openRuns } from "./runs/index.ts";
import { operatorSettings, type SettingsFlags } from "./settings.ts";
import { openServerStore } from "./store.ts";
import { openTokens } from "./tokens.ts";

export interface HostingOptions extends SettingsFlags {
  stateDir?: string;
  /** The path of `server.json`. */
  config?: string;
}

export type Hosting = Awaited<ReturnType<typeof openHosting>>;

/** Throws a `SetupError` for a bad configuration, or a state folder that cannot be used. */
export async function openHosting(options: HostingOptions, log: Logger) {
  await using undo = new AsyncDisposableStack();
  const root = stateFolderOf(options);
  const config = readServerConfig(options.config ?? configFileOf(root), options.config !== undefined);
  log.level = config.logLevel;
  const operators = operatorSettings(options, root);
  undo.defer(
    await lock(`${root}/server`, `another server is using ${shown(root)}. Stop it, or use --state-dir.`),
  );
  // Before any run shares this process's cgroup, after which none of them could divide it.
  if (usesCgroups()) {
    findCgroups();
    leaveAutogroups();
  }
  const database = undo.adopt(openServerStore(root), (opened) => void opened.close());
  const sealKey = loadSealKey(root);
  const base: Base = { root, config, ...operators, database, sealKey, tokens: openTokens(database), log };
  followMove(root, database);
  const ledger = openLedger(database, sealKey);
  const projects = undo.use(openProjects(base));
  const work = undo.use(new AsyncDisposableStack());
  const runs = work.use(await openRuns(base, projects, ledger));
  const cleanUp = undo.move();
  return {
    ...base,
    ledger,
    projects,
    runs,
    /** Interrupts the live runs and waits for their seals. What is stored can still be read. */
    stopRuns: () => work.disposeAsync(),
    [Symbol.asyncDispose]: () => cleanUp.disposeAsync(),
  };
}
