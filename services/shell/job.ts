import { Buffer } from "node:buffer";
import { createCapture, readCaptures } from "../../sdk/capture.ts";
import { failureOf } from "../../sdk/errors.ts";
import type { CallContext } from "../../sdk/index.ts";
import { stoppableBash } from "./bash.ts";
import type { CommandLine } from "./interface.ts";

export type Job = ReturnType<typeof startJob>;

export function startJob(context: CallContext, { command, ...rest }: CommandLine) {
  const captures = { stdout: createCapture(), stderr: createCapture() };
  let state: object = { state: "running" };
  let output: object | undefined;

  const { result, stop } = stoppableBash(context, { ...rest, args: ["-c", "--", command] }, (chunk) => {
    for (const name of ["stdout", "stderr"] as const) captures[name].add(Buffer.from(chunk[name] ?? ""));
  });
  const ended = result.then(
    (value) => {
      const { status, stopped, movedAside, stdout, stderr, size, dropped } = value ?? {};
      // The kernel counted bytes, and the chunks held only what decoding made of them.
      output = value && { stdout, stderr, size, dropped };
      state = { state: value ? "exited" : "stopped", status, stopped, movedAside };
    },
    (error) => {
      const { code, message } = failureOf(error);
      state = { state: code === "cancelled" ? "stopped" : "failed", reason: message };
    },
  );

  return {
    kind: "job" as const,
    result,
    ended,
    stop,
    describe: () => ({ command: command.slice(0, 200), ...state }),
    report: () => ({ ...state, ...(output ?? readCaptures(captures)) }),
  };
}
