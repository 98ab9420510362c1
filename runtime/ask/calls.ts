/** The one way to a tool: a call is reviewed for each purpose, and run once, whoever asks for it. */
import * as z from "zod";
import type { Offer, ToolOutcome } from "../../agents/toolbox/interface.ts";
import { typeOf } from "../../sdk/signature.ts";
import { mathTools } from "../../services/math/interface.ts";
import { clipped } from "../text.ts";
import { type Call, type Context, prompt } from "./context.ts";
import type { Evidence, Shortfall } from "./types.ts";

export interface Toolbox {
  tools: Offer["tools"];
  call(name: string, args: unknown, signal: AbortSignal): Promise<ToolOutcome>;
}

/** What a call is for: a claim of the answer, or a solver's own words. */
export type Purpose =
  | { claim: string; quote: string; surroundings: string; otherCalls?: Call[]; answer?: string }
  | { purpose: string };

/** With a shortfall, no reviewer has given its word. */
type Refused = { refusal: string; shortfall?: Shortfall };
export type Tried = { evidence: Evidence } | Refused;

const reviewSchema = z.strictObject({
  reason: z.string(),
  domainFits: z.boolean(),
  argumentsAreFaithful: z.boolean(),
});

/** A tool of the user's gives a verdict as `math` does. Any other result is a value, and supports nothing. */
const resultSchema = z.object({
  kind: z.enum(["exact", "numerical"]).optional(),
  verdict: z.enum(["holds", "fails", "unknown"]).optional(),
  value: z.string().optional(),
  note: z.string().optional(),
});

const longestValue = 4000;

export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function foundIn({ text, failed }: ToolOutcome): Partial<Evidence> {
  if (failed) return { error: clipped(text, longestValue) };
  const { data } = resultSchema.safeParse(jsonIn(text));
  if (!data?.verdict && !data?.kind) return { value: clipped(text, longestValue) };
  return { ...data, value: data.value && clipped(data.value, longestValue) };
}

/** The order of keys makes no call another. */
const keyOf = (value: unknown): string =>
  JSON.stringify(value, (_, inner) =>
    inner && typeof inner === "object" && !Array.isArray(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
      : inner,
  );

function once<Value>(kept: Map<string, Value>, key: unknown, make: () => Value): Value {
  const value = kept.get(keyOf(key)) ?? make();
  kept.set(keyOf(key), value);
  return value;
}

function described({ name, description, parameters }: Offer["tools"][number]): string {
  const fields = Object.entries<{ description?: string }>(Object(parameters.properties));
  const notes = fields.flatMap(([field, schema]) =>
    schema?.description ? `${field}: ${schema.description}` : [],
  );
  const example = name.startsWith("math_") && mathTools[name.slice("math_".length)]?.example;
  return [
    `- ${name} ${typeOf(parameters)}`,
    description,
    ...notes,
    ...(example ? [`Example: ${JSON.stringify(example)}`] : []),
  ].join(" ");
}

export type Calls = ReturnType<typeof createCalls>;

export function createCalls(
  { tools, call: callTool }: Toolbox,
  { crew, work, emit, signal }: Omit<Context, "calls" | "desk">,
) {
  const reviews = new Map<string, Promise<Refused | undefined>>();
  const refusals = new Map<string, Refused>();
  const runs = new Map<string, Promise<Evidence>>();
  const evidence: Evidence[] = [];

  async function review(call: Call, purpose: Purpose, spec: Offer["tools"][number]) {
    const data = { question: work.question, ...purpose, call, tool: described(spec) };
    const { reply, shortfall } = await crew.structured("call-reviewer", {
      system: prompt("call-reviewer"),
      data,
      schema: reviewSchema,
    });
    if (!reply) return { refusal: "the call could not be reviewed, so it was not run", shortfall };
    if (reply.domainFits && reply.argumentsAreFaithful) return undefined;
    return {
      refusal: `the call was refused for its ${reply.domainFits ? "arguments" : "domain"}: ${clipped(reply.reason, 500)}`,
    };
  }

  async function run(call: Call): Promise<Evidence> {
    const outcome = await callTool(call.tool, call.arguments, signal);
    signal.throwIfAborted();
    const found = { id: `e${evidence.length + 1}`, ...call, ...foundIn(outcome) };
    evidence.push(found);
    emit({ type: "evidence", evidence: found });
    return found;
  }

  return {
    evidence,
    /** For a system prompt. */
    catalogue: prompt("tools", { tools: tools.map(described).join("\n") }),
    names: tools.map(({ name }) => name),
    takesText: (tool: string, argument: string): boolean =>
      Object(tools.find(({ name }) => name === tool)?.parameters.properties)[argument]?.type === "string",
    byId: (id: string) => evidence.find((one) => one.id === id),
    async make(call: Call, purpose: Purpose): Promise<Tried> {
      const spec = tools.find(({ name }) => name === call.tool);
      if (!spec) return { refusal: `there is no tool ${call.tool}` };
      // A pass holds only for the conditions that its reviewer saw. A refusal outlives a repair elsewhere.
      const subject = keyOf([
        call,
        "purpose" in purpose ? purpose : [purpose.quote, purpose.otherCalls, purpose.answer],
      ]);
      const refused =
        refusals.get(subject) ?? (await once(reviews, [call, purpose], () => review(call, purpose, spec)));
      if (refused && !refused.shortfall) refusals.set(subject, refused);
      return refused ?? { evidence: await once(runs, call, () => run(call)) };
    },
  };
}
