/** What each kind of agent is, under each preset. None has `spawn`. */
import type { Grants } from "../../sdk/types.ts";
import { promptsOf } from "../prompts.ts";
import type { Terms } from "../team/seat.ts";
import type { Preset } from "./types.ts";

export const prompt = promptsOf("quorum");

const looking = ["read_file", "list_dir", "glob", "grep", "ast", "exec"];
const informed = [...looking, "git", "web_fetch", "web_search", "read_pdf", "skill", "memory_read"];
const editing = ["write_file", "edit_file"];

/** The settings' own tools hold grants of their own, so a role that writes has none, and the others only their reading ops. */
const roles = {
  lead: { tools: [...informed, "*"], write: false },
  investigator: { tools: [...informed, "*"], write: false },
  implementer: { tools: [...informed, ...editing], write: true },
  verifier: { tools: [...looking, ...editing], write: true },
};

interface Place {
  name: string;
  files: Grants;
  served: string[];
  folder?: string;
}

export function termsFor(role: keyof typeof roles, preset: Preset, { name, ...place }: Place): Terms {
  const { tools, write } = roles[role];
  return {
    ...{ role, write, ...place },
    tools: { standard: tools, ptc: [...tools, "run_code"], shell: ["exec"] }[preset],
    viaCode: preset === "ptc",
    sections: {
      identity: prompt(role, { name }),
      practice: prompt("practice"),
      // An implementer may have written the AGENTS.md in the verifier's copy.
      ...(role === "verifier" && { instructions: "" }),
    },
  };
}
