/** What an agent is told, what it reports, and which handles a role gets. */
import * as z from "zod";
import { nameSchema } from "../../sdk/grants.ts";
import type { HandleInfo } from "../../sdk/protocol.ts";
import type { Narrowing } from "../../sdk/types.ts";
import { type Message, messageSchema, toolCallSchema } from "../../services/model/interface.ts";

export const readOps = ["read", "list", "stat"];

/** The names of the two programs in a composition. */
export const programs = { agent: "agent", code: "code" } as const;

/** For each tool, the op that it cannot work without. `files` is any service that has a root. */
export const toolNeeds = {
  read_file: { files: "read" },
  write_file: { files: "write" },
  edit_file: { files: "edit" },
  list_dir: { files: "list" },
  glob: { search: "glob", files: "list" },
  grep: { search: "grep", files: "read" },
  git: { search: "git", files: "read" },
  ast: { search: "ast", files: "read" },
  exec: { shell: "run" },
  job: { shell: "start" },
  skill: { files: "read" },
  spawn: { [programs.agent]: "spawn" },
  run_code: { [programs.code]: "spawn" },
  context_occupancy: {},
  context_compact: {},
} satisfies Record<string, Record<string, string>>;

export type ToolName = keyof typeof toolNeeds;
export const toolNames = Object.keys(toolNeeds) as [ToolName, ...ToolName[]];
export const sectionNames = ["identity", "practice", "role", "workspace", "skills", "instructions"] as const;

export const roleSchema = z.strictObject({
  description: z.string().describe("What a model reads when it chooses a role for a subagent."),
  prompt: z.string().optional().describe("The section of the system prompt that is named role."),
  tools: z.array(z.enum(toolNames)).optional().describe("The default is all but spawn."),
  write: z.boolean().optional().describe("May change files. By default, only with write_file or edit_file."),
  model: z.string().optional().describe("The default is its parent's."),
  maxTurns: z.int().min(1).optional().describe("Model replies for one prompt. The default is 500."),
  thinking: z.boolean().optional(),
});

export const sectionsSchema = z.partialRecord(z.enum(sectionNames), z.string());

/** The project's folder, and the root of each files service, so that a path can be matched to a handle. */
export const placesSchema = z.strictObject({ project: z.string(), roots: z.record(nameSchema, z.string()) });

export const agentFields = {
  ...placesSchema.shape,
  models: z.record(z.string(), z.strictObject({ contextWindow: z.int(), maxOutputTokens: z.int() })),
  roles: z.record(nameSchema, roleSchema),
  sections: sectionsSchema.optional(),
  skillFolders: z.array(z.string()).optional(),
};

/** With a `prompt` it does that one task, and returns its ending. Without, it takes orders from its front. */
export const briefSchema = z.strictObject({
  role: z.string(),
  model: z.string(),
  tools: z.array(z.enum(toolNames)),
  write: z.boolean(),
  maxTurns: z.int().min(1),
  thinking: z.boolean().optional(),
  sections: sectionsSchema.optional(),
  prompt: z.string().optional(),
  messages: z.array(messageSchema).optional(),
});

export const endingSchema = z.strictObject({
  stop: z.enum(["answered", "cancelled", "turn_limit", "length", "exhausted", "failed"]),
  answer: z.string(),
  error: z.string().optional(),
});

const kind = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.strictObject({ type: z.literal(type), ...shape });

export const reportSchema = z.discriminatedUnion("type", [
  kind("started", { role: z.string(), model: z.string(), system: z.string() }),
  kind("text", { text: z.string() }),
  kind("reasoning", { text: z.string() }),
  kind("retry", { reason: z.string(), delayMs: z.number() }),
  kind("notice", { text: z.string() }),
  kind("tool_call", { call: toolCallSchema }),
  /** `missing` is what would have allowed a refused call, as `/grant` takes it. */
  kind("message", { message: messageSchema, missing: z.string().optional() }),
  /** These messages take the place of all the earlier ones. */
  kind("context", { how: z.enum(["pruned", "compacted"]), messages: z.array(messageSchema) }),
  kind("occupancy", { tokens: z.number(), window: z.number() }),
  kind("ended", { ending: endingSchema }),
  /** Asks to be told when all before it has been stored. */
  kind("sync", {}),
]);

export const orderSchema = z.discriminatedUnion("type", [
  kind("history", { messages: z.array(messageSchema) }),
  kind("prompt", { text: z.string() }),
  /** For the model to know, such as that a grant has changed. It starts no turn. */
  kind("note", { text: z.string() }),
  kind("compact", {}),
  kind("stop", {}),
  kind("synced", {}),
]);

export type Role = z.infer<typeof roleSchema>;
export type Places = z.infer<typeof placesSchema>;
export type AgentSettings = z.infer<z.ZodObject<typeof agentFields>>;
export type Brief = z.infer<typeof briefSchema>;
export type Ending = z.infer<typeof endingSchema>;
export type Report = z.infer<typeof reportSchema>;
export type Order = z.infer<typeof orderSchema>;

/** A role can only narrow what its parent has. */
export function briefFor(
  name: string,
  role: Role,
  parent: Pick<Brief, "model" | "tools" | "thinking">,
): Brief {
  const wanted = role.tools ?? toolNames.filter((tool) => tool !== "spawn");
  const tools = parent.tools.filter((tool) => wanted.includes(tool === "job" ? "exec" : tool));
  return {
    role: name,
    model: role.model ?? parent.model,
    tools,
    write: role.write ?? (tools.includes("write_file") || tools.includes("edit_file")),
    maxTurns: role.maxTurns ?? 500,
    thinking: role.thinking ?? parent.thinking,
  };
}

/** The key of `toolNeeds` that a handle answers to. */
export function kindOf({ service, scope }: HandleInfo, { roots }: Places): string {
  if (Object.hasOwn(roots, service)) return "files";
  return service === "kernel" ? (scope[0] ?? service) : service;
}

/** What a brief needs of these handles, and no more: so the kernel holds an agent to its role. */
export function grantsFor(brief: Brief, handles: HandleInfo[], places: Places): Record<string, Narrowing> {
  const needed = (kind: string) => brief.tools.flatMap((tool) => Object(toolNeeds[tool])[kind] ?? []);
  const spawns = brief.tools.includes("spawn");

  function opsOf({ ops }: HandleInfo, kind: string): readonly string[] {
    if (kind === "model" || kind === "conversation") return ops;
    if (kind === "shell") return needed(kind).length > 0 ? ops : [];
    if (kind !== "files") return ops.filter((op) => needed(kind).includes(op));
    if (needed(kind).length + needed("shell").length === 0) return [];
    return brief.write ? ops : ops.filter((op) => readOps.includes(op));
  }

  return Object.fromEntries(
    handles.flatMap((handle) => {
      const kind = kindOf(handle, places);
      const ops = opsOf(handle, kind);
      const scope = kind === "model" && !spawns ? [brief.model] : undefined;
      const delegate = spawns ? Math.max(0, handle.delegate - 1) : 0;
      return ops.length > 0 ? [[handle.name, { from: handle.handle, ops, scope, delegate }]] : [];
    }),
  );
}

/** The results that the last calls lack, as after a kill. No server takes a call that has none. */
export function missingResults(messages: readonly Message[], text: string): Message[] {
  const at = messages.findLastIndex(({ role }) => role !== "tool");
  const last = messages[at];
  const answered = messages.slice(at + 1).map((result) => result.role === "tool" && result.callId);
  return (last?.role === "assistant" ? (last.calls ?? []) : [])
    .filter(({ id }) => !answered.includes(id))
    .map(({ id }) => ({ role: "tool", callId: id, text, failed: true }));
}
