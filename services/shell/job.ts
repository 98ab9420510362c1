import { Buffer } from "node:buffer";
import { createCapture, readCaptures } from "../../sdk/capture.ts";
import { messageOf } from "../../sdk/errors.ts";
import type { CallContext } from "../../sdk/index.ts";
import { stoppableBash } from "./bash.ts";
import type { CommandLine } from "./interface.ts";

export type Job = ReturnType<typeof startJob>;

export function startJob(context: CallContext, { command, ...rest }: CommandLine) {
  const captures = { stdout: createCapture(), stderr: createCapture() };
  let state: object = { state: "running" };

  const { result, stop } = stoppableBash(context, { ...rest, args: ["-c", command] }, (chunk) => {
    for (const name of ["stdout", "stderr"] as const) captures[name].add(Buffer.from(chunk[name] ?? ""));
  });
  const ended = result.then(
    (value) => {
      const { status, stopped, movedAside } = value ?? {};
      state = { state: value ? "exited" : "stopped", status, stopped, movedAside };
    },
    (error) => {
      state = { state: "failed", reason: messageOf(error) };
    },
  );

  return {
    kind: "job" as const,
    result,
    ended,
    stop,
    describe: () => ({ command: command.slice(0, 200), ...state }),
    report: () => ({ ...state, ...readCaptures(captures) }),
  };
}
