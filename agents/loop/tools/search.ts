import * as z from "zod";
import { type Found, foundSchema, search } from "../../../services/search/interface.ts";
import { type Access, missingOf, Refusal } from "../access.ts";
import { readOps } from "../interface.ts";
import { type Tool, type Tools, tool } from "./tool.ts";

type Op = keyof typeof search.ops;

function searchTool(access: Access, op: Op): Tool {
  const { description, input } = search.ops[op];
  const path = z.string().optional().describe("A file or folder. The default is the whole project.");
  return tool({
    description,
    input: z.strictObject({ ...input.shape, path }),
    output: foundSchema,
    parallel: true,
    run: ({ path = ".", ...args }, { signal }) =>
      access.at(path, "read", async ({ handle, target, root, allowed }) => {
        // Outside every root there is nothing to lend, and this gets the kernel's refusal.
        if (target.startsWith("/")) await handle.call("stat", target);
        const lend = { files: { from: handle, ops: readOps } };
        const searcher = access.service("search");
        const found = await searcher.call<Found>(op, target, args, { lend, signal }).catch((error) => {
          const lacksSearch = allowed && !access.offers(op) && !missingOf(error);
          throw lacksSearch ? new Refusal(error, searcher.name) : error;
        });
        if (root === access.project || op === "git") return found;
        const inFull = (line: string) =>
          target === "." || line.startsWith(target) ? `${root.replace(/\/$/, "")}/${line}` : line;
        return { ...found, lines: found.lines.map(inFull) };
      }),
    render: ({ lines, truncated }) =>
      [...lines, ...(truncated ? ["[There is more. Narrow the search, or raise limit.]"] : [])].join("\n") ||
      "(Nothing.)",
  });
}

export const searchTools = (access: Access): Tools =>
  Object.fromEntries((Object.keys(search.ops) as Op[]).map((op) => [op, searchTool(access, op)]));
