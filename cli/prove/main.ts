import { SetupError } from "../../runtime/errors.ts";
import { shown } from "../../runtime/places.ts";
import { findProblems, type ProblemFile, writeProof } from "../../runtime/prove/files.ts";
import { planProve } from "../../runtime/prove/plan.ts";
import type { ProofResult, ProveOptions } from "../../runtime/prove/types.ts";
import { messageOf } from "../../sdk/errors.ts";
import { endingSignals, type SubmitFlags, splitSubmitFlags } from "../cluster/submitting.ts";
import { counted, inert, paint, print, printJson, readable, say } from "../text.ts";
import { drawTree } from "./drawing.ts";
import { searchHere, searchOnCluster } from "./searching.ts";

interface ProveFlags extends Omit<ProveOptions, "model">, SubmitFlags {
  model?: string | false;
  theorem?: string;
  out?: string;
  json?: boolean;
  quiet?: boolean;
  printConfig?: boolean;
}

type Report = ProofResult & { problem: string; file: string | null };

function saved({ file: problem, proofFile }: ProblemFile, result: ProofResult): Report {
  try {
    if (result.proof !== null) writeProof(proofFile, result.proof);
    return { problem, file: result.proof === null ? null : proofFile, ...result };
  } catch (error) {
    say(
      `${shown(proofFile)} cannot be written: ${messageOf(error)}. Pass --resume, and --out with another folder.`,
    );
    return { problem, file: null, ...result };
  }
}

function summary({ problem, theorem, file, solved, stop, reason = "", seconds, tokens }: Report): string {
  const cost = [`${seconds} s`, ...(tokens > 0 ? [counted(tokens, "token")] : [])].join(", ");
  const word = solved ? "proved" : stop === "invalid" || stop === "failed" ? stop : "not found";
  const advice = stop === "timeout" || stop === "stopped" ? ". --resume goes on" : "";
  const rest = solved
    ? file
      ? shown(file)
      : "it is not written"
    : reason.replace(/\s*\n\s*/g, " ") + advice;
  return `${paint(solved ? "green" : "red", word, process.stdout)} ${inert(`${theorem ? `${theorem} in ` : ""}${shown(problem)} (${cost}): ${rest}`)}`;
}

export async function proveCommand(path: string, flags: ProveFlags): Promise<number> {
  const [submitting, others] = splitSubmitFlags(flags);
  const { model, theorem, out, json, quiet, printConfig, ...rest } = others;
  const options: ProveOptions = {
    ...rest,
    model: model || undefined,
    noModel: model === false,
    onWarning: say,
  };
  const { isFolder, problems, unread } = findProblems(path, out, theorem);
  for (const fault of unread) say(fault);
  const total = problems.length + unread.length;
  if (printConfig) {
    printJson((await planProve(options)).config);
    return 0;
  }
  const byPlace: Report[] = [];
  function onResult(place: number, result: ProofResult): void {
    const problem = problems[place] as ProblemFile;
    if (result.stop === "invalid" && !isFolder)
      throw new SetupError(`${shown(problem.file)} is no problem: ${result.reason}`);
    const report = saved(problem, result);
    byPlace[place] = report;
    if (report.solved && report.others?.length)
      say(
        inert(
          `${shown(problem.file)} has other theorems that stay unproved: ${report.others.join(", ")}. See --theorem`,
        ),
      );
    if (report.solved && /^\ufeff?module\s*$/m.test(problem.text))
      say(
        inert(
          `${shown(problem.file)} was checked as if it were no module, so plain lean may refuse a proof that unfolds what a module hides`,
        ),
      );
    if (json) return;
    if (!isFolder) print(...drawTree(report.tree, process.stdout), "");
    if (report.proof && !report.file) print(readable(report.proof));
    print(summary(report));
  }

  const searching = {
    path,
    problems,
    isFolder,
    theorem,
    options,
    quiet,
    onResult,
    ...endingSignals(submitting),
  };
  const records = await (submitting ? searchOnCluster(searching, submitting) : searchHere(searching));

  const reports = byPlace.filter(Boolean);
  for (const warning of new Set(reports.flatMap(({ warning }) => warning ?? []))) say(warning);
  const count = reports.filter(({ solved }) => solved).length;
  const solved = count === total;
  if (json)
    printJson({
      solved,
      proof: null,
      ...(isFolder ? { problems: reports, unread } : reports[0]),
      out: records,
    });
  else if (isFolder) print("", `${count} of ${counted(total, "problem")} proved`);
  if (submitting && !json) print(`records: ${inert(shown(records))}`);
  return solved && reports.every(({ file }) => file) ? 0 : 1;
}
