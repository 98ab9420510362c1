/** What the coordinator and each member are told, and lent. */
import { join } from "node:path";
import { everyToolset, toolNames, toolsByNameOnly } from "../../agents/loop/interface.ts";
import type { Grants } from "../../sdk/types.ts";
import type { Terms } from "../team/seat.ts";
import { clipped } from "../text.ts";
import { type Context, prompt } from "./context.ts";
import { membersFolder, problemFile } from "./folder.ts";
import type { Member } from "./state.ts";

const everyTool = [...toolNames.filter((tool) => !toolsByNameOnly.includes(tool)), everyToolset];

/** The coordinator gets one share too. */
const shareOf = ({ state: { setup } }: Context) => Math.floor(setup.tokens / (setup.members + 1));

/** In characters. No compaction shrinks the system prompt, so the problem gets about a quarter of the window. */
const roomFor = ({ host: { plan } }: Context) => plan.agent.models[plan.brief.model]?.contextWindow ?? 0;

function problemSection(context: Context): string {
  const [{ setup }, room] = [context.state, roomFor(context)];
  const { problem, target } = setup;
  const rest = problem.text.length > room ? `\n[Read ${problemFile(setup)} for the rest.]` : "";
  return [
    prompt("problem", { text: clipped(problem.text, room) + rest }),
    problem.file === undefined ? "" : `It comes from ${problem.file}.`,
    target ? prompt("target", { statement: clipped(target.statement.text, room) }) : "",
  ]
    .filter(Boolean)
    .join("\n\n");
}

function problemFiles({ state: { setup }, reach }: Context): Grants {
  const { file } = setup.problem;
  return {
    problem: reach.only(problemFile(setup), "read"),
    ...(file !== undefined && reach.canRead(file) && { original: reach.only(file, "read") }),
  };
}

/** A model would otherwise write for Mathlib, and look for the statement in the project. */
function leanSection({ lean, state: { setup } }: Context): string {
  if (!lean) return "";
  const libraries = setup.leanProject
    ? "A file may import the libraries of the person's Lake project."
    : "It has its core library and Std, and no Mathlib: use omega, simp, decide and grind, and not ring or linarith.";
  const copy = setup.target ? " Your folder has the problem's statement, as problem.lean." : "";
  return `\n\nLean is not in your shell: board_lean checks a proof. ${libraries}${copy}`;
}

export function memberTerms(context: Context, { name, direction }: Member): Terms {
  const { state, reach } = context;
  const common = { role: "member", tokens: shareOf(context) };
  const sections = { identity: prompt("member", { name }), role: problemSection(context) };
  // Until it has a direction, it holds nothing to work with.
  if (direction === undefined) {
    const tools = state.setup.problem.text.length > roomFor(context) ? ["read_file"] : [];
    return {
      ...{
        ...common,
        tools,
        write: false,
        served: ["board_register"],
        files: problemFiles(context),
      },
      sections: { ...sections, practice: "", workspace: "" },
    };
  }
  const folder = join(membersFolder(state.setup), name);
  return {
    ...{ ...common, tools: everyTool, write: true, folder },
    served: ["board_post", "board_read", "board_lean", "report_submit", "channel_post"],
    files: {
      folder: reach.only(folder, "write"),
      ...reach.readingAllBut(membersFolder(state.setup)),
      ...problemFiles(context),
    },
    sections: {
      ...sections,
      practice:
        prompt("practice", { direction, folder, project: state.setup.project }) + leanSection(context),
      workspace: "",
    },
  };
}

export const coordinatorTerms = (context: Context): Terms => ({
  ...{ role: "coordinator", tokens: shareOf(context), write: false },
  tools: ["read_file", "list_dir", "read_pdf", "exec", "memory_read"],
  served: ["board_read", "report_read", "report_feedback", "report_accept", "channel_read", "channel_send"],
  folder: context.state.setup.folder,
  files: { folder: context.reach.only(context.state.setup.folder, "read"), ...problemFiles(context) },
  sections: { identity: prompt("coordinator"), practice: "", role: problemSection(context), workspace: "" },
});
