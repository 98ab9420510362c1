/** Answers `tools/list` and `tools/target` for a service's definition. No handler of it is run. */
import * as z from "zod";
import { messageOf, NucleusError } from "./errors.ts";
import { parseInput } from "./guest/definition.ts";
import { normaliseTarget } from "./targets/index.ts";
import { catalog, type ToolListing, toolsetOps } from "./toolsets.ts";
import type { OpDefinition, ServiceDefinition } from "./types.ts";

/** An op with no `target` function takes its target as one more argument. */
function parametersOf({ input, target }: OpDefinition<unknown>, kind: string): Record<string, unknown> {
  const { $schema: _, ...schema } = z.toJSONSchema(input ?? z.looseObject({}), {
    io: "input",
    unrepresentable: "any",
    // zod gives every whole number these bounds, and llama.cpp refuses to build a grammar from them.
    override({ jsonSchema }) {
      for (const key of ["minimum", "maximum"] as const)
        if (Math.abs(jsonSchema[key] ?? 0) === Number.MAX_SAFE_INTEGER) delete jsonSchema[key];
    },
  });
  if (schema.type !== "object") throw new Error("its input must be a z.object");
  if (target) return schema;
  const { properties = {}, required = [] } = schema;
  const named = { type: "string", description: `The ${kind} that it acts on.` };
  return {
    ...schema,
    properties: { target: named, ...properties },
    required: [...new Set(["target", ...required])],
  };
}

function listingOf({ ops, targets }: ServiceDefinition): ToolListing {
  const warnings: string[] = [];
  const tools = Object.entries(ops).flatMap(([op, definition]) => {
    try {
      return { op, description: definition.description ?? "", parameters: parametersOf(definition, targets) };
    } catch (error) {
      warnings.push(`${op} is left out: ${messageOf(error)}`);
      return [];
    }
  });
  return { tools, warnings };
}

const asked = z.strictObject({ op: z.string(), args: z.record(z.string(), z.unknown()) });

function callFor({ ops, targets }: ServiceDefinition, { op, args }: z.infer<typeof asked>) {
  const definition = Object.hasOwn(ops, op) ? ops[op] : undefined;
  if (!definition) throw new NucleusError("invalid", `this service has no op "${op}"`);
  if (definition.target) {
    const target = definition.target(parseInput(op, definition, args));
    return { target: targets === "url" ? normaliseTarget(targets, target) : target, args };
  }
  const { target, ...rest } = args;
  if (typeof target !== "string") throw new NucleusError("invalid", `${op} needs a "target"`);
  const isOwnArgument = "target" in Object(Object(definition.input).shape);
  return { target, args: isOwnArgument ? args : rest };
}

export const catalogOps = (service: ServiceDefinition): ServiceDefinition["ops"] => ({
  [toolsetOps.list]: { ...catalog.ops[toolsetOps.list], run: () => listingOf(service) },
  [toolsetOps.target]: {
    ...catalog.ops[toolsetOps.target],
    run: (input) => callFor(service, asked.parse(input)),
  },
});
