/** What an agent is told, what it reports, and which handles a role gets. */
import * as z from "zod";
import { nameSchema } from "../../sdk/grants.ts";
import type { HandleInfo } from "../../sdk/protocol.ts";
import { targetKinds } from "../../sdk/targets/index.ts";
import { toolsetOps } from "../../sdk/toolsets.ts";
import type { Narrowing } from "../../sdk/types.ts";
import { type Message, messageSchema, toolCallSchema } from "../../services/model/interface.ts";

export const readOps = ["read", "list", "stat"];

/** The names of the programs in a composition. */
export const programs = { agent: "agent", code: "code", plugin: "plugin" } as const;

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
  web_fetch: { web: "fetch" },
  web_search: { web: "search" },
  read_pdf: { pdf: "read" },
  skill: { files: "read" },
  spawn: { [programs.agent]: "spawn" },
  run_code: { [programs.code]: "spawn" },
  plugin: { [programs.plugin]: "spawn", serve: "serve" },
  prove: { prover: "search", files: "read" },
  memory_read: { memory: "read" },
  memory_write: { memory: "write" },
  ultramath: { ultramath: "run", files: "write" },
  context_occupancy: {},
  context_compact: {},
} satisfies Record<string, Record<string, string>>;

export type ToolName = keyof typeof toolNeeds;
export const toolNames = Object.keys(toolNeeds) as [ToolName, ...ToolName[]];
export const everyToolset = "*";
/** These start more agents, or lasting code, so a role has them only by name. */
export const toolsByNameOnly: readonly ToolName[] = ["spawn", "plugin", "ultramath"];
export const sectionNames = [
  "identity",
  "practice",
  "role",
  "workspace",
  "skills",
  "instructions",
  "memory",
] as const;

export const roleSchema = z.strictObject({
  description: z.string().describe("What a model reads when it chooses a role for a subagent."),
  prompt: z.string().optional().describe("The section of the system prompt that is named role."),
  tools: z
    .array(z.string().min(1))
    .optional()
    .describe(
      'Built-ins, and of the settings\' tools and MCP servers NAME, NAME.OP or "*". The default is all but spawn, plugin and ultramath.',
    ),
  write: z.boolean().optional().describe("May change files. By default, only with write_file or edit_file."),
  model: z.string().optional().describe("The default is its parent's."),
  maxTurns: z.int().min(1).optional().describe("Model replies for one prompt. The default is 500."),
  thinking: z.boolean().optional(),
});

export const sectionsSchema = z.partialRecord(z.enum(sectionNames), z.string());

/** A service whose ops are tools. */
const toolsetSchema = z.strictObject({
  /** In the settings. */
  name: z.string(),
  kind: z.enum(["own", "mcp", "plugin"]),
  targets: z.enum(targetKinds),
  /** The service that lists its tools, and names their targets. */
  catalog: nameSchema,
  /** The ops that the user, and not a server, says change nothing. */
  readOnly: z.array(z.string()),
  /** The ops that the settings have rules for, so that a misspelt one is noticed. */
  expected: z.array(z.string()).optional(),
});

/** What a handle's service is. With the root of each files service, a path can be matched to a handle. */
export const placesSchema = z.strictObject({
  project: z.string(),
  roots: z.record(nameSchema, z.string()),
  /** The built-in that a service is, where its name does not say. */
  kinds: z.record(nameSchema, z.string()).optional(),
  toolsets: z.record(nameSchema, toolsetSchema).optional(),
});

export const agentFields = {
  ...placesSchema.shape,
  models: z.record(z.string(), z.strictObject({ contextWindow: z.int(), maxOutputTokens: z.int() })),
  roles: z.record(nameSchema, roleSchema),
  sections: sectionsSchema.optional(),
  skillFolders: z.array(z.string()).optional(),
};

/** An op of a service that the front answers, as a tool. */
const servedSchema = z.strictObject({
  name: z.string(),
  service: nameSchema,
  op: z.string(),
  description: z.string(),
  /** JSON Schema. */
  parameters: z.record(z.string(), z.unknown()),
  /** Arguments that the model gives as paths. The agent reads them, so the front opens no file for it. */
  files: z.array(z.string()).optional(),
  /** The agent's handles that it lends with each call. */
  lends: z.array(nameSchema).optional(),
});

/** With `ends`, the agent's turn is over. */
export const servedReplySchema = z.strictObject({ text: z.string(), ends: z.boolean().optional() });

/** With a `prompt` it does that one task, and returns its ending. Without, it takes orders from its front. */
export const briefSchema = z.strictObject({
  role: z.string(),
  model: z.string(),
  tools: z.array(z.enum(toolNames)),
  write: z.boolean(),
  /** Toolsets, as a role names them, and whether it gets their ops that are not read-only. */
  toolsets: z.strictObject({ names: z.array(z.string()), changes: z.boolean() }).optional(),
  served: z.array(servedSchema).optional(),
  /** Where its relative paths and its commands start, in place of the project. */
  folder: z.string().optional(),
  /** The model has `run_code` alone, and every other tool through it. */
  viaCode: z.boolean().optional(),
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
  /**
   * `missing` is what would have allowed a refused call, as `/grant` takes it. A `note` has the person's role, and is
   * not the person's word.
   */
  kind("message", { message: messageSchema, missing: z.string().optional(), note: z.boolean().optional() }),
  /** These messages take the place of all the earlier ones. */
  kind("context", { how: z.enum(["pruned", "compacted"]), messages: z.array(messageSchema) }),
  kind("occupancy", { tokens: z.number(), window: z.number() }),
  kind("ended", { ending: endingSchema }),
  /** Asks to be told when all before it has been stored. */
  kind("sync", {}),
]);

export const orderSchema = z.discriminatedUnion("type", [
  kind("history", { messages: z.array(messageSchema) }),
  /** With `again`, the history has this prompt already, and its turn goes on. */
  kind("prompt", { text: z.string(), again: z.boolean().optional() }),
  /** For the model to know, such as that a grant has changed. It starts no turn. */
  kind("note", { text: z.string() }),
  kind("compact", {}),
  kind("stop", {}),
  kind("synced", {}),
]);

export type Toolset = z.infer<typeof toolsetSchema>;
export type Served = z.infer<typeof servedSchema>;
export type ServedReply = z.infer<typeof servedReplySchema>;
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
  const wanted = role.tools ?? [...toolNames.filter((tool) => !toolsByNameOnly.includes(tool)), everyToolset];
  const tools = parent.tools.filter((tool) => wanted.includes(tool === "job" ? "exec" : tool));
  const write = role.write ?? (tools.includes("write_file") || tools.includes("edit_file"));
  const names = wanted.filter((entry) => !Object.hasOwn(toolNeeds, entry));
  return {
    role: name,
    model: role.model ?? parent.model,
    tools,
    write,
    toolsets: { names, changes: role.write ?? (write || !names.includes(everyToolset)) },
    maxTurns: role.maxTurns ?? 500,
    thinking: role.thinking ?? parent.thinking,
  };
}

/** The key of `toolNeeds` that a handle answers to. */
export function kindOf({ service, scope, ops }: HandleInfo, { roots, kinds = {} }: Places): string {
  if (Object.hasOwn(roots, service)) return "files";
  if (service === "kernel") return ops.find((op) => op === "serve" || op === "detach") ?? scope[0] ?? service;
  return (Object.hasOwn(kinds, service) && kinds[service]) || service;
}

const isOfCatalog = (op: string) => op === toolsetOps.list || op === toolsetOps.target;

/** Of a toolset's `held` ops, those that a role may have. */
function opsOfToolset({ toolsets }: Brief, { name, readOnly }: Toolset, held: readonly string[]): string[] {
  const { names = [], changes } = toolsets ?? {};
  const named = names.flatMap((entry) => (entry.startsWith(`${name}.`) ? entry.slice(name.length + 1) : []));
  const isWhole = names.includes(everyToolset) || names.includes(name);
  if (!isWhole && named.length === 0) return [];
  if (isWhole && changes) return [...held];
  const wanted = isWhole ? readOnly : named.filter((op) => changes || readOnly.includes(op));
  return [
    ...held.filter(isOfCatalog),
    ...wanted.filter((op) => held.includes(op) || held.includes(toolsetOps.any)),
  ];
}

/** What a brief needs of these handles, and no more: so the kernel holds an agent to its role. */
export function grantsFor(brief: Brief, handles: HandleInfo[], places: Places): Record<string, Narrowing> {
  const needed = (kind: string) => brief.tools.flatMap((tool) => Object(toolNeeds[tool])[kind] ?? []);
  const spawns = brief.tools.includes("spawn");

  function opsOf({ ops, service, scope }: HandleInfo, kind: string): readonly string[] {
    const toolset = Object.entries(places.toolsets ?? {}).find(([own, { catalog }]) =>
      [own, catalog].includes(service),
    );
    if (toolset) return opsOfToolset(brief, toolset[1], ops);
    if (kind === "web") {
      const forPdf =
        brief.tools.includes("read_pdf") && brief.tools.includes("web_fetch") ? ["download"] : [];
      const forCommands = brief.write && needed("shell").length > 0 ? ["request", "connect"] : [];
      return ops.filter((op) => [...needed(kind), ...forPdf, ...forCommands].includes(op));
    }
    if (kind === "model" || kind === "conversation") return ops;
    // An agent that may change nothing still has its private memory.
    if (kind === "memory" && !brief.write && scope.some((name) => name !== "private"))
      return ops.filter((op) => op === "read" && needed(kind).includes(op));
    if (kind === "shell" || kind === "ultramath") return needed(kind).length > 0 ? ops : [];
    if (kind !== "files") return ops.filter((op) => needed(kind).includes(op));
    if (needed(kind).length + needed("shell").length + needed("pdf").length === 0) return [];
    return brief.write ? ops : ops.filter((op) => readOps.includes(op));
  }

  return Object.fromEntries(
    handles.flatMap((handle) => {
      const kind = kindOf(handle, places);
      const ops = opsOf(handle, kind);
      const scope =
        kind === "memory" ? handle.scope : kind === "model" && !spawns ? [brief.model] : undefined;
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
