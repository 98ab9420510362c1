import * as z from "zod";
import { NucleusError } from "../../../sdk/errors.ts";
import { filled } from "../../../sdk/filled.ts";
import { outcomeOf } from "../../../sdk/outcome.ts";
import { covers, findCover } from "../../../sdk/targets/index.ts";
import { contains } from "../../../sdk/targets/path.ts";
import type { Handle, Narrowing, ProcessContext } from "../../../sdk/types.ts";
import type { Message } from "../../../services/model/interface.ts";
import { type Access, below, Refusal } from "../access.ts";
import { type Context, sizeOf, withoutImages } from "../context.ts";
import { type AgentSettings, type Brief, briefFor, endingSchema, grantsFor, programs } from "../interface.ts";
import forkPrompt from "../prompts/fork.md";
import { type Tool, tool } from "./tool.ts";

export interface Parent {
  process: ProcessContext;
  access: Access;
  settings: AgentSettings;
  brief: Brief;
  context: Context;
}

const mostOfWindowToFork = 0.6;
const forkBytes = 3 << 20;

/** All but the reply that is being carried out, whose calls have no results yet. */
function copyForFork({ context, settings, brief }: Parent, model: string): Message[] {
  const { tokens, window: own } = context.occupancy();
  const window = model === brief.model ? own : (settings.models[model]?.contextWindow ?? own);
  if (tokens > window * mostOfWindowToFork) {
    throw new NucleusError(
      "limit",
      `the conversation fills ${Math.round((100 * tokens) / window)}% of the window, and a fork may start from at most 60%. Use context_compact first, or leave fork out`,
    );
  }
  const messages = context.messages.slice(
    0,
    context.messages.findLastIndex(({ role }) => role === "assistant"),
  );
  const fits = messages.reduce((sum, message) => sum + sizeOf(message), 0) <= forkBytes;
  return fits ? messages : messages.map(withoutImages);
}

/** The part of a file handle's scope that lies in `paths`. */
function scopeWithin(access: Access, { service, scope }: Handle, paths: string[]): string[] {
  const root = access.roots[service] ?? "/";
  const targets = paths.map(access.absolute).flatMap((path) => {
    if (contains(path, root)) return ["."];
    return contains(root, path) ? [below(root, path)] : [];
  });
  return [
    ...targets.filter((target) => findCover("path", scope, target)),
    ...scope.filter((entry) => targets.some((target) => covers("path", target, entry))),
  ];
}

function confinedTo(access: Access, grants: Record<string, Narrowing>, paths: string[]): void {
  const outside = paths.find(
    (path) => !access.files().some((handle) => scopeWithin(access, handle, [path]).length),
  );
  if (outside) {
    const refusal = new NucleusError("denied", `a subagent cannot have ${outside}, which its parent has not`);
    throw new Refusal(refusal, `read ${access.shown(outside)}`);
  }
  for (const handle of access.files()) {
    const grant = grants[handle.name];
    if (grant) grant.scope = scopeWithin(access, handle, paths);
    if (grant?.scope?.length === 0) delete grants[handle.name];
  }
}

export function spawnTool(parent: Parent): Tool {
  const { process, access, settings } = parent;
  const roles = Object.entries(settings.roles).map(([name, { description }]) => `- ${name}: ${description}`);
  let spawned = 0;
  return tool({
    description: `Gives a task to a subagent with a fresh context, and returns its answer. Several calls in one reply run at once. Roles:\n${roles.join("\n")}`,
    input: z.strictObject({
      role: z.enum(Object.keys(settings.roles)).default("worker"),
      prompt: z.string().min(1).describe("The whole task."),
      fork: z.boolean().optional().describe("Starts it from a copy of this conversation."),
      paths: z.array(z.string()).min(1).max(64).optional().describe("The only paths that it may see."),
      tokens: z.int().min(1).optional().describe("Its token budget."),
    }),
    parallel: true,
    async run({ role, prompt, fork, paths, tokens }, { signal }) {
      const definition = settings.roles[role];
      if (!definition) throw new NucleusError("invalid", `there is no role ${role}`);
      const brief = briefFor(role, definition, parent.brief);
      const messages = fork ? copyForFork(parent, brief.model) : undefined;
      const grants = grantsFor(brief, access.live(), access);
      if (paths) confinedTo(access, grants, paths);
      const model = grants[access.service("model").name];
      if (model && tokens) model.budget = { tokens };

      const options = {
        as: `${role.slice(0, 50)}-${++spawned}`,
        args: { ...brief, prompt: fork ? filled(forkPrompt, { prompt }) : prompt, messages },
        grants,
      };
      const child = await access.using(programs.agent, () => process.spawn(programs.agent, options));
      return endingSchema.parse(await outcomeOf(child, signal));
    },
    render: ({ stop, answer, error }) =>
      stop === "answered"
        ? answer
        : { text: `The subagent stopped early (${stop}): ${error}\n${answer}`.trim(), failed: true },
  });
}
