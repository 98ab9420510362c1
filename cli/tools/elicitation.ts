/** Carries approvals to an MCP client. A call that waits is answered with a question, and the client's retry resumes it. */
import { randomUUID } from "node:crypto";
import { type InputRequiredResult, inputRequired } from "@modelcontextprotocol/server";
import * as z from "zod";
import type { Approval } from "../../runtime/chat/types.ts";
import { questionLines } from "../approve.ts";

export const patienceMs = 600_000;

interface Question {
  approval: Approval;
  answer(approved: boolean): void;
}

interface Running<Outcome> {
  outcome: Promise<Outcome>;
  stop: AbortController;
}

const allowed = z.object({
  approval: z.object({ action: z.literal("accept"), content: z.object({ allow: z.literal(true) }) }),
});

const formFor = (approval: Approval) =>
  inputRequired.elicit({
    message: questionLines(approval).join("\n"),
    requestedSchema: {
      type: "object",
      properties: { allow: { type: "boolean", title: "Allow this call, once", default: false } },
      required: ["allow"],
    },
  });

export function createElicitations<Outcome>() {
  const unasked: Question[] = [];
  const listeners = new Set<() => void>();
  /** By a token that only the client was given. Each is good once. */
  const paused = new Map<string, Running<Outcome> & { question: Question; timer: NodeJS.Timeout }>();

  function pause(running: Running<Outcome>, question: Question): InputRequiredResult {
    const token = randomUUID();
    const timer = setTimeout(() => {
      paused.delete(token);
      question.answer(false);
      running.stop.abort();
    }, patienceMs).unref();
    paused.set(token, { ...running, question, timer });
    return inputRequired({ inputRequests: { approval: formFor(question.approval) }, requestState: token });
  }

  /** Any call in hand may carry a question, since the question shows the whole call that it is about. */
  async function follow(running: Running<Outcome>, signal: AbortSignal) {
    const abort = () => running.stop.abort();
    const asked = Promise.withResolvers<{ question: InputRequiredResult }>();
    function listen(): void {
      while (unasked[0]?.approval.signal.aborted) unasked.shift();
      const question = unasked.shift();
      if (!question) return;
      listeners.delete(listen);
      asked.resolve({ question: pause(running, question) });
    }
    const ended = running.outcome.then((outcome) => {
      listeners.delete(listen);
      return { outcome };
    });
    // It stays on: for an older client, one signal covers the question too.
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    listeners.add(listen);
    listen();
    return Promise.race([asked.promise, ended]);
  }

  return {
    ask: (approval: Approval) =>
      new Promise<boolean>((answer) => {
        unasked.push({ approval, answer });
        for (const listen of listeners) listen();
      }),
    begin(work: (signal: AbortSignal) => Promise<Outcome>, signal: AbortSignal) {
      const stop = new AbortController();
      return follow({ outcome: work(stop.signal), stop }, signal);
    },
    /** Gives nothing for a token that is unknown, used or too old. */
    resume(token: string, responses: unknown, signal: AbortSignal) {
      const entry = paused.get(token);
      if (!entry) return undefined;
      paused.delete(token);
      clearTimeout(entry.timer);
      entry.question.answer(allowed.safeParse(responses).success);
      return follow(entry, signal);
    },
  };
}
