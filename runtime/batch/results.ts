/** A batch's folder, and `results.jsonl` in it, which has at most one line for each sample. */

import {
  appendFileSync,
  createReadStream,
  existsSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { errnoOf, messageOf } from "../../sdk/errors.ts";
import { makePrivateFolder } from "../disk.ts";
import { SetupError } from "../errors.ts";
import { outMarker } from "../folders.ts";
import { shown } from "../places.ts";
import type { BatchPlan } from "./plan.ts";
import type { SampleResult } from "./types.ts";

const count = z.number();
/** What resuming needs of a line. */
export const storedSchema = z.object({
  v: z.literal(1),
  id: z.string(),
  sample: z.int().min(1),
  status: z.enum(["passed", "failed", "answered", "unfinished", "error", "interrupted"]),
  taskDigest: z.string(),
  model: z.string(),
  role: z.string(),
  systemPromptDigest: z.string().optional(),
  usage: z.object({
    ...{ inputTokens: count, outputTokens: count, totalTokens: count },
    ...{ cachedTokens: count, reasoningTokens: count, requests: count },
  }),
});

export type Stored = z.infer<typeof storedSchema>;

export const keyOf = ({ id, sample }: Pick<Stored, "id" | "sample">): string => `${sample} ${id}`;

/** Not by readline, which also ends a line at U+2028, and an answer may hold that. */
async function* linesOf(file: string): AsyncIterable<[number: number, line: string]> {
  let [number, rest] = [0, ""];
  for await (const piece of createReadStream(file, "utf8") as AsyncIterable<string>) {
    const lines = piece.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) yield [++number, line];
  }
  yield [++number, rest];
}

/** Nothing for a line that a kill has cut short, or that a power cut has filled with NULs. */
function storedIn(line: string, place: string): Stored | undefined {
  const refuse = (why: string) => new SetupError(`${place}: ${why}. Name another folder with --out.`);
  let value: unknown;
  try {
    value = JSON.parse(line);
  } catch {
    const start = '{"v":1,';
    if (start.startsWith(line.replace(/\0.*/s, "").trim().slice(0, start.length))) return undefined;
  }
  if (Number(Object(value).v) > 1) throw refuse("a later release of Nucleus wrote this");
  const { data } = storedSchema.safeParse(value);
  if (!data) throw refuse("this is not a sample's result");
  return data;
}

function requireSameAgent(stored: Stored, { agent }: BatchPlan, file: string): void {
  const other =
    (stored.model !== agent.model && `the model ${stored.model}`) ||
    (stored.role !== agent.role && `the role ${stored.role}`) ||
    (stored.systemPromptDigest !== agent.systemPromptDigest && "another system prompt");
  if (other) throw new SetupError(`${shown(file)} has results of ${other}. Name another folder with --out.`);
}

/** Half a line would take the next one with it, so what the disk took of one is given back. */
function appendLine(file: string, line: string, flush = false): void {
  const size = statSync(file, { throwIfNoEntry: false })?.size ?? 0;
  try {
    appendFileSync(file, `${line}\n`, { flush });
  } catch (error) {
    if (existsSync(file)) truncateSync(file, size);
    throw error;
  }
}

/** A kill at any point leaves `file` whole. */
async function keepOnly(kept: ReadonlySet<number>, file: string, rest: string): Promise<void> {
  const draft = `${file}.new`;
  try {
    writeFileSync(draft, "");
    for await (const [number, line] of linesOf(file))
      if (kept.has(number)) appendFileSync(draft, `${line}\n`);
      else if (storedIn(line, file)) appendLine(rest, line);
    appendFileSync(draft, "", { flush: true });
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}

async function resume(file: string, plan: BatchPlan) {
  const digests = new Map(plan.tasks.map(({ id, digest }) => [id, digest]));
  const finished = new Map<string, Stored & { line: number }>();
  const faulty = new Set<string>();
  const changed = new Set<string>();
  for await (const [line, text] of linesOf(file)) {
    const stored = storedIn(text, `${shown(file)}:${line}`);
    if (!stored || stored.status === "interrupted") continue;
    if (stored.status === "error") faulty.add(keyOf(stored));
    else {
      requireSameAgent(stored, plan, file);
      if ((digests.get(stored.id) ?? stored.taskDigest) !== stored.taskDigest) changed.add(stored.id);
      else finished.set(keyOf(stored), { ...stored, line });
    }
  }
  const kept = new Set(finished.values().map(({ line }) => line));
  await keepOnly(kept, file, join(plan.out, "superseded.jsonl"));
  return { finished, faulty, changed };
}

/** Moves the lines of what must run again to `superseded.jsonl`. The caller holds the folder's lock. */
export async function openResults(plan: BatchPlan) {
  const { out } = plan;
  const file = join(out, "results.jsonl");
  const explained = (error: unknown) =>
    errnoOf(error)
      ? new SetupError(`the results cannot be kept in ${shown(out)}: ${messageOf(error)}`)
      : error;
  function add(result: SampleResult): void {
    try {
      appendLine(file, JSON.stringify(result), true);
    } catch (error) {
      throw explained(error);
    }
  }
  try {
    makePrivateFolder(out);
    const names = readdirSync(out);
    if (names.length > 0 && !names.includes("results.jsonl") && !names.includes(outMarker))
      throw new SetupError(`${shown(out)} holds other files. Name a new or empty folder with --out.`);
    appendFileSync(file, "");
    const earlier = await resume(file, plan);
    writeFileSync(join(out, outMarker), "");
    return { ...earlier, file, add };
  } catch (error) {
    throw explained(error);
  }
}
