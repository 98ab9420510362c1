/** What `ask` can do here. It starts no run, and dials nothing. */
import { mathTools } from "../../services/math/interface.ts";
import { hasPython } from "../math/python.ts";
import { limits } from "./graph.ts";
import { languageNames } from "./language.ts";
import { surroundingsFor } from "./plan.ts";
import type { AnswerOptions, AnswerStatus } from "./types.ts";

const statuses: AnswerStatus[] = [
  "verified",
  "verified_with_input_ambiguity",
  "degraded_delivery",
  "failed_without_answer",
];

/** These would only fail, so no model is offered them. */
export const missingTools = (): string[] =>
  Object.entries(mathTools).flatMap(([op, { engine }]) =>
    engine === "python" && !hasPython() ? `math_${op}` : [],
  );

/** What no settings add to. */
export function builtinCapabilities() {
  const missing = missingTools();
  const tools: { name: string; description: string; needs?: string }[] = Object.entries(mathTools).map(
    ([op, { description }]) => ({
      ...{ name: `math_${op}`, description },
      needs: missing.includes(`math_${op}`) ? "nucleus setup math" : undefined,
    }),
  );
  return { languages: Object.keys(languageNames), statuses, limits, tools };
}

export async function capabilitiesOf(options: AnswerOptions) {
  const { tools: own, settings } = await surroundingsFor(options);
  const builtin = builtinCapabilities();
  const isWanted = (name: string, op: string) =>
    options.tools?.some((entry) => entry === name || entry === `${name}.${op}`);
  const tools: typeof builtin.tools = [
    ...builtin.tools,
    ...own.flatMap(({ name, shape }) =>
      Object.entries(shape.ops).flatMap(([op, { description = "", readOnly }]) =>
        readOnly && isWanted(name, op) ? { name: `${name}.${op}`, description } : [],
      ),
    ),
    ...Object.keys(settings.mcpServers ?? {}).map((name) => ({
      name,
      description: "The read-only tools of this MCP server.",
    })),
  ];
  return { ...builtin, tools };
}
