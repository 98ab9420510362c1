/** The server's end of one runner process. Whatever the runner does, `exited` settles. */
import { once } from "node:events";
import type { Base } from "../base.ts";
import { forkChild } from "../child.ts";
import { Refusal } from "../refusal.ts";
import { identityOf, killGroup } from "./processes.ts";
import type { Calls, FromRunner, ToRunner } from "./protocol.ts";
import { readReport } from "./reports.ts";

export type Report = Exclude<FromRunner, { type: "reply" | "ended" }>;
type Ended = Extract<FromRunner, { type: "ended" }>;
/** What it said last, or else what became of it. */
export type Exit = Ended | { how: "died" | "broken"; error: string };

export type Runner = ReturnType<typeof startRunner>;

const keptOfStderr = 4000;

/** If `onReport` throws, the runner is killed. */
export function startRunner({ config, log, keys }: Base, run: string, onReport: (report: Report) => void) {
  const child = forkChild("runner");
  const calls = new Map<number, PromiseWithResolvers<unknown>>();
  const silenceMs = config.silenceSeconds * 1000;
  let exit: Exit | undefined;
  let deadline: NodeJS.Timeout | undefined;
  let [lastCall, printed, gone] = [0, "", false];

  // A closed channel means an exit, which is dealt with there.
  const send = (message: ToRunner): void => void child.send(message, () => {});

  function kill(how: "died" | "broken", error: string): void {
    exit ??= { how, error };
    child.kill("SIGKILL");
  }

  function expectExit(): void {
    if (gone) return;
    deadline ??= setTimeout(kill, config.shutdownSeconds * 1000, "died", "its process did not stop in time.");
  }

  function call<Name extends keyof Calls>(name: Name, argument: Parameters<Calls[Name]>[0]) {
    const [id, waiting] = [++lastCall, Promise.withResolvers<unknown>()];
    if (gone) waiting.reject(new Refusal("conflict", "the run has ended."));
    else {
      calls.set(id, waiting);
      send({ type: "call", id, name, argument } as ToRunner);
    }
    // A message may take as long as its turn.
    const late = () => waiting.reject(new Refusal("unavailable", "the run gave no reply in time."));
    const timer = name === "message" ? undefined : setTimeout(late, silenceMs);
    return waiting.promise.finally(() => {
      clearTimeout(timer);
      calls.delete(id);
    }) as Promise<ReturnType<Calls[Name]>>;
  }

  // Any reply shows that its event loop turns, a refusal too.
  const probe = setInterval(() => call("tree", null).catch(() => {}), silenceMs / 3);
  const silence = setTimeout(kill, silenceMs, "died", "its process stopped answering.");

  child.on("message", (sent) => {
    if (exit || gone) return;
    silence.refresh();
    try {
      const report = readReport(sent);
      if (report.type === "ended") {
        exit = report;
        expectExit();
      } else if (report.type !== "reply") onReport(report);
      else if (!report.refusal) calls.get(report.id)?.resolve(report.value);
      else calls.get(report.id)?.reject(new Refusal(report.refusal.code, report.refusal.message));
    } catch (error) {
      log.error({ err: error, run }, "a runner's report was not taken");
      kill("broken", "what it reported could not be stored. The server's log has the cause.");
    }
  });
  child.stderr?.setEncoding("utf8").on("data", (text: string) => {
    if (printed.length < keptOfStderr) printed += text;
  });

  async function wait(): Promise<Exit> {
    try {
      // `close` comes after its last message, but only once nothing that it started holds its stderr.
      child.once("exit", () => {
        if (child.pid !== undefined) killGroup(child.pid);
        setTimeout(() => child.stderr?.destroy(), 1000).unref();
      });
      const [status, signal] = await once(child, "close");
      return exit ?? { how: "died", error: `its process ended with ${signal ?? `status ${status}`}.` };
    } catch (error) {
      log.error({ err: error, run }, "a runner did not start");
      return { how: "broken", error: "its process could not be started. The server's log has the cause." };
    } finally {
      gone = true;
      for (const timer of [probe, silence, deadline]) clearTimeout(timer);
      for (const { reject } of calls.values()) reject(new Refusal("conflict", "the run has ended."));
      const stderr = printed && keys().reduce((text, key) => text.replaceAll(key, "[key]"), printed);
      if (stderr) log.warn({ run, stderr: stderr.slice(0, keptOfStderr) }, "a runner printed this");
    }
  }

  return {
    identity: child.pid === undefined ? undefined : identityOf(child.pid),
    exited: wait(),
    send,
    call,
    kill,
    hasEnded: (): boolean => gone || exit !== undefined,
    stop(by: string): void {
      send({ type: "stop", by });
      expectExit();
    },
  };
}
