import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { resolve } from "node:path";
import type { AuditRecord, CallBody } from "../kernel/audit/records.ts";
import { loadStartable } from "../runtime/attended.ts";
import { SetupError } from "../runtime/errors.ts";
import { type ExecOptions, execComposition } from "../runtime/exec.ts";
import { realPath, shown, stateFolderOf } from "../runtime/places.ts";
import { startRun } from "../runtime/run.ts";
import type { CommandResult } from "../sdk/command.ts";
import { interruptibly } from "./run.ts";
import { printJson, say } from "./text.ts";

const stops = {
  time: "ran out of time (--timeout)",
  memory: "went over its memory limit (--memory)",
  tasks: "went over its limit of threads and processes (--tasks)",
  output: "went over its limit of output (--max-output)",
  mask: "could no longer be kept from a hidden path",
};
const notFoundStatus = 127;

const mostRefusalsShown = 20;

/** Programs seldom show what a proxy told them, so each connection that was refused, or failed, is told once. */
function watchNetwork(): (record: AuditRecord) => void {
  const open = new Map<string, CallBody>();
  const told = new Set<string>();
  function tell(message: string): void {
    if (told.size > mostRefusalsShown || told.has(message)) return;
    told.add(message);
    say(
      told.size > mostRefusalsShown
        ? "more connections were refused or failed. The records have them all"
        : message,
    );
  }
  function refused({ op, target }: CallBody, why?: string): void {
    const host = URL.parse(target)?.host;
    const flag = host?.startsWith("[") ? `'${host}'` : host;
    const what = op === "connect" ? `open a tunnel to ${host}` : `reach ${host}`;
    tell(`the command may not ${what}${why ? `: ${why}` : ""} (--net ${flag} allows it)`);
  }

  return (record) => {
    if (record.type === "call" && record.service === "web") {
      if (record.decision !== "deny") open.set(record.id, record);
      else if (record.code === "denied") refused(record);
      else tell(record.reason);
    } else if (record.type === "result") {
      const call = open.get(record.id);
      open.delete(record.id);
      if (!call || record.ok || record.code === "cancelled") return;
      if (record.code === "denied") refused(call, record.reason);
      // What goes wrong once the server has answered is between it and the command.
      else if (!record.streams?.output) tell(`a connection failed: ${record.reason}`);
    } else if (record.type === "exit" && !record.ok && record.process.includes("/_proxy-"))
      tell(`the command has lost its network, as its proxy failed: ${record.reason}`);
  };
}

export async function execCommand(
  argv: string[],
  flags: ExecOptions & { printConfig?: boolean },
): Promise<number> {
  if (!isUtf8(readFileSync("/proc/self/cmdline")))
    throw new SetupError(
      "an argument is not UTF-8, so it cannot be recorded as it is. Pass such bytes on standard input.",
    );
  const config = execComposition(argv, flags, say);
  if (flags.printConfig) {
    printJson(config);
    return 0;
  }

  let endedBy = "";
  const onNetwork = watchNetwork();
  function onRecord(record: AuditRecord): void {
    onNetwork(record);
    if (record.type === "exit" && record.process === "exec") endedBy = record.by;
    if (record.type !== "mask") return;
    const advice = record.path.endsWith("/.git") ? " (--write-git allows it)" : "";
    if (record.movedTo)
      say(`the command may not create ${shown(record.path)}${advice}, so it is now ${shown(record.movedTo)}`);
    else say(`${shown(record.path)} could not be kept hidden: ${record.reason}`);
  }

  const composition = await loadStartable({ config }, stateFolderOf(flags), say);
  const run = await interruptibly(startRun(composition, { onRecord }));
  const { state, programs, fault } = await run.done;
  const outcome = programs.exec;
  if (process.stderr.isTTY && !flags.out) say(`recorded in ${shown(config.out)}`);

  if (state === "interrupted") return 128 + constants.signals[endedBy as "SIGINT"];
  if (fault || !outcome?.ok) {
    say(fault?.reason ?? (outcome?.ok === false ? outcome.message : "the command did not run"));
    return fault && !fault.host ? 1 : 2;
  }
  const { status, stopped } = outcome.value as CommandResult;
  if (stopped) say(`the command ${stops[stopped]}, and was ended`);
  else if (status === notFoundStatus && process.stderr.isTTY)
    say("a program outside /usr needs --toolchain or --read");
  if (status === 0 || !process.stderr.isTTY) return status;
  for (const path of [...(flags.read ?? []), ...(flags.write ?? [])]) {
    const real = realPath(resolve(path));
    if (real !== resolve(path)) say(`${path} leads through a link, so the command sees it only as ${real}`);
  }
  return status;
}
