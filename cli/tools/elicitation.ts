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
  /** The tool's name and arguments, as JSON. */
  request: string;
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

/** The kernel does not know which of a client's calls an approval comes from, so this guesses by what they share. */
function likeness({ op, target, args }: Approval, request: string): number {
  const values = [op, target, ...Object.values(Object(args)).flat()].filter(
    (value) => typeof value === "string",
  );
  return values.filter((value) => request.includes(JSON.stringify(value).slice(1, -1))).length;
}

export function createElicitations<Outcome>() {
  const unasked: Question[] = [];
  /** The calls that could carry a question now, the latest last. */
  const carriers = new Map<Running<Outcome>, (question: Question) => void>();
  /** By a token that only the client was given. Each is good once. */
  const paused = new Map<string, { running: Running<Outcome>; question: Question; timer: NodeJS.Timeout }>();

  /** A wrong guess delays a call, and cannot mislead: the question shows the whole call that it is about. */
  function deliver(): void {
    for (const question of unasked.splice(0).filter(({ approval }) => !approval.signal.aborted)) {
      const [best] = [...carriers]
        .reverse()
        .sort(([a], [b]) => likeness(question.approval, b.request) - likeness(question.approval, a.request));
      const [running, carry] = best ?? [];
      if (!running || !carry) unasked.push(question);
      else {
        carriers.delete(running);
        carry(question);
      }
    }
  }

  function pause(running: Running<Outcome>, question: Question): InputRequiredResult {
    const token = randomUUID();
    const timer = setTimeout(() => {
      paused.delete(token);
      question.answer(false);
      running.stop.abort();
    }, patienceMs).unref();
    paused.set(token, { running, question, timer });
    running.stop.signal.addEventListener("abort", () => {
      if (!paused.delete(token)) return;
      clearTimeout(timer);
      // It may be another call's, which still waits.
      unasked.push(question);
      deliver();
    });
    return inputRequired({ inputRequests: { approval: formFor(question.approval) }, requestState: token });
  }

  async function follow(running: Running<Outcome>, signal: AbortSignal) {
    const abort = () => running.stop.abort();
    const asked = Promise.withResolvers<{ question: InputRequiredResult }>();
    const ended = running.outcome.then((outcome) => {
      carriers.delete(running);
      return { outcome };
    });
    // It stays on: for an older client, one signal covers the question too.
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    carriers.set(running, (question) => asked.resolve({ question: pause(running, question) }));
    deliver();
    return Promise.race([asked.promise, ended]);
  }

  return {
    ask: (approval: Approval) =>
      new Promise<boolean>((answer) => {
        unasked.push({ approval, answer });
        deliver();
      }),
    begin(request: unknown, work: (signal: AbortSignal) => Promise<Outcome>, signal: AbortSignal) {
      const stop = new AbortController();
      return follow({ outcome: work(stop.signal), stop, request: JSON.stringify(request) }, signal);
    },
    /** Gives nothing for a token that is unknown, used or too old. */
    resume(token: string, responses: unknown, signal: AbortSignal) {
      const entry = paused.get(token);
      if (!entry) return undefined;
      paused.delete(token);
      clearTimeout(entry.timer);
      entry.question.answer(allowed.safeParse(responses).success);
      return follow(entry.running, signal);
    },
  };
}
