import * as z from "zod";
import { findCover } from "../../../sdk/targets/index.ts";
import type { Handle } from "../../../sdk/types.ts";
import {
  type MemoryReply,
  type MemoryScope,
  memoryReplySchema,
  memoryScopes,
  scopeSchema,
  writeSchema,
} from "../../memory/interface.ts";
import type { Access } from "../access.ts";
import { type Tools, tool } from "./tool.ts";

export function memoryTools(access: Access): Tools {
  const covering = (scope: MemoryScope, among?: Handle[]) =>
    access.ofKind("memory", among).filter((handle) => findCover("name", handle.scope, scope));
  const allowing = (op: string, scope: MemoryScope) => covering(scope).find(({ ops }) => ops.includes(op));

  /** Failing a handle that allows it, the nearest: its refusal is then the kernel's, and on the record. */
  function call(op: string, scope: MemoryScope, args: unknown, signal?: AbortSignal) {
    const handle = allowing(op, scope) ?? covering(scope, access.all())[0] ?? access.service("memory");
    return handle.call<MemoryReply>(op, scope, args, signal && { signal });
  }

  function within(op: string): [MemoryScope, ...MemoryScope[]] {
    const [first = "project", ...rest] = memoryScopes.filter((scope) => allowing(op, scope));
    return [first, ...rest];
  }

  return {
    memory_read: tool({
      description:
        "Reads the project's memory, and this conversation's private one. Cite what you use: [m:12].",
      input: z.strictObject({ scope: scopeSchema.optional().describe("The default is both.") }),
      output: memoryReplySchema,
      readOnly: true,
      async run({ scope }, { signal }) {
        const scopes = scope ? [scope] : within("read");
        const replies = await Promise.all(scopes.map((one) => call("read", one, undefined, signal)));
        return { text: replies.map(({ text }) => text).join("\n\n") };
      },
      render: ({ text }) => text,
    }),
    memory_write: tool({
      description: "Remembers a fact: for the project's later conversations, or privately for this one.",
      input: writeSchema.extend({ scope: scopeSchema.optional() }),
      output: memoryReplySchema,
      run({ scope, ...change }, { signal }) {
        const named = change.replaces?.includes("p:") ? "private" : undefined;
        return call("write", scope ?? named ?? within("write")[0], change, signal);
      },
      render: ({ text }) => text,
    }),
  };
}
