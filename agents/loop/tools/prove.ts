import * as z from "zod";
import { messageOf } from "../../../sdk/errors.ts";
import { proofPathOf, type SearchAnswer } from "../../prover/interface.ts";
import type { Access } from "../access.ts";
import { type Tool, tool } from "./tool.ts";

async function save(access: Access, path: string, text: string): Promise<string> {
  try {
    await access.file("create", path, { text });
    return `It is in ${access.shown(path)}.`;
  } catch (error) {
    return `It was not saved: ${messageOf(error)}.`;
  }
}

export const proveTool = (access: Access, model: string): Tool =>
  tool({
    description:
      "Searches for a proof of a Lean 4 file's last theorem, whose proof is sorry. Lean verifies it, and it is saved as NAME.proof.lean.",
    input: z.strictObject({
      path: z.string().min(1),
      theorem: z.string().optional().describe("Picks another theorem."),
      timeout: z.number().positive().max(3600).default(300).describe("In seconds."),
      resume: z.boolean().optional().describe("Goes on with an earlier search."),
    }),
    async run({ path, ...rest }, { signal }) {
      const { text } = await access.file<{ text: string }>("read", path, undefined, signal);
      const [own] = access.ofKind("model");
      const lend = own && { model: { from: own, ops: ["complete"], scope: [model] } };
      const answer = await access.using("prover", (prover) =>
        prover.call<SearchAnswer>("search", access.shown(path), { ...rest, text, model }, { lend, signal }),
      );
      return { ...answer, saved: answer.proof && (await save(access, proofPathOf(path), answer.proof)) };
    },
    render({ proof, saved, reason, warning, lemmas }) {
      if (proof) return [`Lean verified this proof. ${saved}`, warning, proof].filter(Boolean).join("\n");
      const found = lemmas.length > 0 ? ["These were proved on the way:", ...lemmas] : [];
      return { text: [`No proof was found: ${reason}`, ...found].join("\n"), failed: true };
    },
  });
