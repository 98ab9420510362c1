/** The process of one attempt of one run. */
import { messageOf } from "../../../sdk/errors.ts";
import type { FromRunner, ToRunner } from "../runs/protocol.ts";
import { type Attempt, beginAttempt } from "./attempt.ts";

let attempt: Attempt | undefined;

/** Settles once the system has taken the message, or the server has gone. */
const send = (message: FromRunner) =>
  new Promise<void>((resolve) => {
    if (process.connected) process.send?.(message, undefined, undefined, () => resolve());
    else resolve();
  });

process.on("message", (message: ToRunner) => {
  if (attempt) attempt.receive(message);
  else if (message.type === "stop") void send({ type: "ended", how: "stopped" }).then(() => process.exit());
  else if (message.type === "assign") {
    attempt = beginAttempt(message.assignment, send);
    // Every sandbox is made to die with this process.
    void attempt.over.finally(() => process.exit());
  }
});

process.on("disconnect", () => (attempt ? attempt.abandon() : process.exit()));
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"])
  process.on(signal, () => (attempt ? attempt.receive({ type: "stop", by: signal }) : process.exit()));

// Its reader is the server, which may have been killed.
process.stderr.on("error", () => {});
process.on("uncaughtException", (error) => {
  if (!attempt) process.exit(1);
  attempt.fail(new Error(`the run's process had a fault: ${messageOf(error)}`));
});
