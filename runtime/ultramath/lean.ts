/** The verifier, for statements and proofs that members write. Nothing starts until the first is asked about. */
import { Buffer } from "node:buffer";
import { randomUUID } from "node:crypto";
import { availableParallelism } from "node:os";
import { sha256 } from "../../kernel/audit/payload.ts";
import { failureOf, messageOf, NucleusError } from "../../sdk/errors.ts";
import { createGate } from "../../sdk/gate.ts";
import { longestSource, type Problem, type Verdict } from "../../services/lean/interface.ts";
import type { Surroundings } from "../chat/plan.ts";
import { leanComposition, type Session, startSession } from "../lean/session.ts";

export interface Statement {
  /** The whole file, as it is to be shown: no BOM, and LF. */
  text: string;
  theorem: string;
  sha256: string;
}

interface Options {
  /** A person's own file, which may be any Lean. Any other must be plain. */
  trusted: boolean;
  signal?: AbortSignal;
}

/** The service names the setting that a text has passed. */
const isLate = (reason = "") => /\(the setting lean\.\w+TimeMs\)$/.test(reason);

function requireSource(what: string, text: string): void {
  if (Buffer.byteLength(text) > longestSource)
    throw new NucleusError("invalid", `the ${what} is over 1 MiB. Make it shorter`);
  if (!text.isWellFormed())
    throw new NucleusError("invalid", `the ${what} holds half of a surrogate pair. Write whole characters`);
}

export function openLean(
  around: Pick<Surroundings, "stateFolder" | "settings">,
  leanProject: string | undefined,
  say: (progress: string) => void,
) {
  const workers = Math.min(availableParallelism(), 4);
  // Calls wait here, since the service would hold up to 48 MiB for each that waits there.
  const takeTurn = createGate(workers);
  const closing = new AbortController();
  let current: Promise<Session> | undefined;

  async function start(): Promise<Session> {
    // No `check`: all members are one caller to the service, so they would share its warm workers.
    const uses = { ops: ["pose", "confirm", "forget"] };
    try {
      const config = await leanComposition(around, { leanProject, workers }, uses, say);
      const session = await startSession(config, around.stateFolder, say);
      session.lost.catch(() => {
        current = undefined;
      });
      return session;
    } catch (error) {
      current = undefined;
      throw new NucleusError("unavailable", messageOf(error));
    }
  }

  /** Poses `problem` for as long as `use` takes. */
  async function posing<Value>(
    problem: { text: string; theorem?: string; plain: boolean },
    use: (posed: Problem, session: Session, name: string) => Promise<Value>,
    signal: AbortSignal,
  ): Promise<Value> {
    signal.throwIfAborted();
    current ??= start();
    const session = await current;
    const name = randomUUID();
    try {
      return await use(await session.ask<Problem>("pose", name, problem, signal), session, name);
    } finally {
      await session.ask("forget", name, {}).catch(() => {});
    }
  }

  /** What ran out of time beside other work runs again alone, so that nobody's load decides another's answer. */
  async function inTurn<Value extends object>(
    work: (signal: AbortSignal) => Promise<Value>,
    stop: AbortSignal | undefined,
  ): Promise<Value> {
    const signal = AbortSignal.any(stop ? [stop, closing.signal] : [closing.signal]);
    for (let alone = false; ; alone = true) {
      using turn = await takeTurn(signal, alone);
      try {
        const value = await work(signal);
        if (!(turn.shared && "reason" in value && isLate(String(value.reason)))) return value;
      } catch (error) {
        if (signal.aborted) throw new NucleusError("cancelled", "the call was cancelled");
        const { code, message } = failureOf(error);
        if (code === "unavailable") say(`Lean could not run: ${message}`);
        if (!(turn.shared && isLate(message))) throw new NucleusError(code, message);
      }
    }
  }

  return {
    /** Throws `invalid` with Lean's reason, and another code if Lean cannot run. */
    async state(written: string, { trusted, signal }: Options): Promise<Statement> {
      const text = written.replace(/^\ufeff+/, "").replace(/\r\n?/g, "\n");
      requireSource("statement", text);
      const { theorem } = await inTurn(
        (signal) => posing({ text, plain: !trusted }, async (posed) => posed, signal),
        signal,
      );
      return { text, theorem, sha256: sha256(text) };
    },

    /** Each verdict comes from fresh sandboxes. `records` is the folder of the run that holds it. */
    async judge(
      { text, theorem, sha256: digest }: Statement,
      proof: string,
      { trusted, signal }: Options,
    ): Promise<Verdict & { records: string }> {
      requireSource("statement", text);
      requireSource("proof", proof);
      if (sha256(text) !== digest)
        throw new NucleusError("invalid", "the statement has changed since it was stated. State it again");
      return inTurn((signal) => {
        const confirm = async (_: Problem, { ask, out }: Session, name: string) => ({
          ...(await ask<Verdict>("confirm", name, { candidate: proof }, signal)),
          records: out,
        });
        return posing({ text, theorem, plain: !trusted }, confirm, signal);
      }, signal);
    },

    async [Symbol.asyncDispose](): Promise<void> {
      closing.abort();
      await (await current?.catch(() => undefined))?.close();
    },
  };
}
