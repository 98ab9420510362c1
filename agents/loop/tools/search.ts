import * as z from "zod";
import { findCover } from "../../../sdk/targets/index.ts";
import { contains } from "../../../sdk/targets/path.ts";
import type { Grants, Handle } from "../../../sdk/types.ts";
import { type Found, foundSchema, search } from "../../../services/search/interface.ts";
import { type Access, below, missingOf, Refusal } from "../access.ts";
import { readOps } from "../interface.ts";
import { type Tool, type Tools, tool } from "./tool.ts";

type Op = keyof typeof search.ops;

/** To ast-grep, a pattern that it cannot parse is one that matches nothing. */
const noShape = "(Nothing. A pattern must be one whole expression or statement, such as def $F($$$): $$$)";

/** The `.git` of a worktree, or of a repository that the project lies inside, comes by a grant of its own. */
function gitFolders(access: Access, lent: Handle): Grants {
  const above = access.project
    .split("/")
    .map((_, index, all) => [...all.slice(0, index + 1), ".git"].join("/"));
  const others = access.files().filter(({ service }) => service !== lent.service);
  return Object.fromEntries(
    others.flatMap((from) => {
      const root = access.roots[from.service] ?? "/";
      const scope = [
        ...from.scope.map((entry) => (entry.endsWith(".git") ? entry : `${entry}/.git`)),
        ...above.filter((path) => contains(root, path)).map((path) => below(root, path)),
      ].filter((entry) => findCover("path", from.scope, entry));
      return scope.length > 0 ? [[`git-${from.handle}`, { from, ops: readOps, scope }]] : [];
    }),
  );
}

function searchTool(access: Access, op: Op): Tool {
  const { description, input } = search.ops[op];
  const path = z.string().optional().describe("A file or folder. The default is the whole project.");
  const globKey = op === "glob" ? "pattern" : "glob";

  /** Models write globs with the project's own path, as they do paths. */
  function withRelativeGlob(args: Record<string, unknown>) {
    const glob = args[globKey];
    const isAbsolute = typeof glob === "string" && glob.startsWith(`${access.project}/`);
    return isAbsolute ? { ...args, [globKey]: glob.slice(access.project.length + 1) } : args;
  }

  return tool({
    description,
    input: z.strictObject({ ...input.shape, path }),
    output: foundSchema,
    readOnly: true,
    run: ({ path = ".", ...given }, { signal }) =>
      access.at(path, "read", async ({ handle, target, root, allowed }) => {
        // Outside every root there is nothing to lend, and this gets the kernel's refusal.
        if (target.startsWith("/")) await handle.call("stat", target);
        const lend = {
          files: { from: handle, ops: readOps },
          ...(op === "git" && gitFolders(access, handle)),
        };
        const searcher = access.service("search");
        const args = withRelativeGlob(given);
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
      (op === "ast" ? noShape : "(Nothing.)"),
  });
}

export const searchTools = (access: Access): Tools =>
  Object.fromEntries((Object.keys(search.ops) as Op[]).map((op) => [op, searchTool(access, op)]));
