/** A caller without types could misspell `readOnly`, and would then get an agent that writes. */
import * as z from "zod";
import { suggest } from "../config/document.ts";
import { SetupError } from "../errors.ts";
import type { AgentOptions, ChatOptions } from "./types.ts";

const callback = z.custom((value) => typeof value === "function", "it must be a function");

export const agentOptionFields = {
  project: z.string(),
  stateDir: z.string(),
  baseUrl: z.string(),
  model: z.string(),
  contextWindow: z.int().min(1024),
  settings: z.union([z.string(), z.looseObject({})]),
  role: z.string(),
  systemPrompt: z.string(),
  readOnly: z.boolean(),
  thinking: z.boolean(),
  maxTurns: z.int().min(1),
  maxTokens: z.int().min(0),
  leanProject: z.string(),
  onWarning: callback,
} satisfies Record<keyof AgentOptions, z.ZodType>;

export const chatOptionFields = {
  ...agentOptionFields,
  resume: z.union([z.string(), z.literal(true)]),
  supervised: z.boolean(),
  person: z.string(),
  onEvent: callback,
  onApproval: callback,
} satisfies Record<keyof ChatOptions, z.ZodType>;

/** Every field may be left out. */
export function requireOptions(options: unknown, fields: z.ZodRawShape): void {
  const [issue] = z.strictObject(fields).partial().safeParse(options).error?.issues ?? [];
  if (issue?.code === "unrecognized_keys") {
    const [name = ""] = issue.keys;
    throw new SetupError(`there is no option "${name}". ${suggest(name, Object.keys(fields))}`);
  }
  if (issue) throw new SetupError(`the option ${issue.path.join()} is not valid: ${issue.message}.`);
}

/** Who decides, for the records. */
export const personOf = ({ person }: Pick<ChatOptions, "person">): string => person ?? "the library's caller";
