/** The `memory` service of one run. It is bound to that run's project and conversation, so no call names either. */
import type { Report } from "../../agents/loop/interface.ts";
import {
  type MemoryReply,
  type MemoryScope,
  type MemoryWrite,
  scopeSchema,
  writeSchema,
} from "../../agents/memory/interface.ts";
import { messageOf, NucleusError } from "../../sdk/errors.ts";
import type { Handle, ProgramContext } from "../../sdk/types.ts";
import { promptsOf } from "../prompts.ts";
import { cite } from "./entries.ts";
import { noteLines, notesOf, writeNote } from "./notes.ts";
import { type Around, placeOf } from "./place.ts";
import { applyChanges, type Outcome, readMemory } from "./project.ts";
import { type MaskText, maskerFor } from "./secrets.ts";
import { openStore } from "./store.ts";
import { citationsIn, excerpt, tidied } from "./text.ts";

export interface MemoryTerms {
  /** Of the conversation or the team. It names the private memory, and is the source of what is written. */
  id: string;
  /** What its agents may do with the project's memory, at most. The default is `write`. */
  project?: "write" | "read" | "none";
  /** The place in the history of the message in hand. */
  seq?(): number | undefined;
  onWarning?(message: string): void;
}

export const memoryPrompt = promptsOf("memory");

function replyTo([outcome, ...evicted]: Outcome[], replaces?: number): string {
  if (!outcome || outcome.did === "nothing") return `Nothing was changed: ${outcome?.why}.`;
  if (outcome.did === "dropped") return `Removed m:${outcome.id} from the project's memory.`;
  const unmet =
    outcome.did === "added" && replaces !== undefined ? ` m:${replaces} could not be replaced.` : "";
  const gone = evicted.length > 0 ? ` The ${evicted.length} least recently cited made room.` : "";
  return `Saved in the project's memory as [m:${outcome.id}].${unmet}${gone}`;
}

export type Memory = Awaited<ReturnType<typeof offerMemory>>;

/** With memory turned off it serves nothing, and has no handles and no section. */
export async function offerMemory(context: ProgramContext, around: Around, terms: MemoryTerms) {
  const store = openStore(placeOf(around));
  const { enabled, maxBytes } = store.place;
  const { id, onWarning } = terms;
  const access = enabled ? (terms.project ?? "write") : "none";
  const warned = new Set<string>();
  let masker: Promise<MaskText> | undefined;

  /** A conversation is worth more than its memory, so it goes on. */
  function guarded<Value>(work: () => Value): Value | undefined {
    try {
      return work();
    } catch (error) {
      const message = `the project's memory is not in use: ${messageOf(error)}`;
      if (!warned.has(message)) onWarning?.(message);
      warned.add(message);
      return undefined;
    }
  }

  function scopeOf(target: string): MemoryScope {
    const { data } = scopeSchema.safeParse(target);
    if (!data) throw new NucleusError("not_found", 'the memories are "project" and "private"');
    return data;
  }

  function read(scope: MemoryScope): string {
    if (scope === "private")
      return `This conversation's private memory:\n${noteLines(notesOf(store, id)) || "(empty)"}`;
    return `The project's memory:\n${excerpt(readMemory(store), maxBytes) || "(empty)"}`;
  }

  async function write(scope: MemoryScope, change: MemoryWrite): Promise<string> {
    if (change.replaces?.includes(scope === "private" ? "m:" : "p:"))
      throw new NucleusError("invalid", `${change.replaces} is no entry of the ${scope} memory`);
    const replaces = change.replaces === undefined ? undefined : Number(change.replaces.replace(/\D/g, ""));
    masker ??= maskerFor(around);
    const mask = await masker;
    // Tidying can join the halves of a secret, and can part a key from the lines that mark it as one.
    const text = await mask(tidied(await mask(change.text ?? "")));
    if (!text && replaces === undefined)
      throw new NucleusError("invalid", "give a text, or an entry to remove");
    if (scope === "private") {
      const note = writeNote(store, id, text, replaces);
      return note ? `Saved in the private memory as [p:${note}].` : `Removed p:${replaces}.`;
    }
    const source = {
      via: "memory_write",
      conversation: id,
      seq: terms.seq?.() ?? null,
      said: Date.now(),
    } as const;
    return replyTo(applyChanges(store, [{ text, replaces, source }]), replaces);
  }

  const root = enabled
    ? await context.serve("memory", {
        targets: "name",
        ops: {
          read: {
            readOnly: true,
            run: (_: unknown, { target }): MemoryReply => ({ text: read(scopeOf(target)) }),
          },
          write: {
            input: writeSchema,
            run: async (change: MemoryWrite, { target }) => ({ text: await write(scopeOf(target), change) }),
          },
        },
      })
    : undefined;
  const handles: Handle[] = root ? [{ ...root, name: "memory-private", scope: ["private"] }] : [];
  if (root && access !== "none")
    handles.push({
      ...root,
      name: "memory",
      scope: ["project"],
      ops: access === "read" ? ["read"] : root.ops,
    });

  return {
    store,
    guarded,
    /** For `grantsFor`, which hands on these ops and scopes and no more. */
    handles,
    /** For a brief's `sections`. No compaction shrinks the system prompt, so it gets about an eighth of the window. */
    sections(contextWindow: number): { memory?: string } {
      if (access === "none" || around.settings.prompt?.memory !== undefined) return {};
      const lines = guarded(() => excerpt(readMemory(store), Math.min(maxBytes, contextWindow / 2)));
      return lines ? { memory: memoryPrompt("context", { lines }) } : {};
    },
    /** Takes note of the entries that a reply cites. */
    onReport(report: Report): void {
      if (access !== "none" && report.type === "message" && report.message.role === "assistant")
        guarded(() => cite(store, citationsIn(report.message.text)));
    },
    [Symbol.dispose]: () => store[Symbol.dispose](),
  };
}
