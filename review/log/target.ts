/** What touched a target, or could have. Where in doubt it matches, since a false "nobody" is the worse answer. */
import { existsSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import type { Seal } from "../../kernel/audit/seal.ts";
import type { PlannedMount } from "../../kernel/core/mounts.ts";
import { isSystemPath } from "../../kernel/sandbox/view.ts";
import { contains, realPath } from "../../runtime/places.ts";
import { covers, normalisePattern, targetKinds } from "../../sdk/targets/index.ts";
import { exposureOf } from "./exposure.ts";
import type { Row } from "./rows.ts";

const absolute = (...parts: string[]) => resolve("/", join(...parts));

/** The folders that a file's name may be relative to: each service's root, and where a `command` program works. */
export const rootsOf = (seal?: Seal): string[] =>
  [
    ...Object.values(seal?.policy.services ?? {}).map(({ mount }) => mount?.root),
    ...Object.values(Object(seal?.composition.written.programs)).map((program) => Object(program).cwd),
  ].filter((folder) => typeof folder === "string" && isAbsolute(folder));

/** The host paths that `written` may mean. */
function hostPathsOf(written: string, seal?: Seal): string[] {
  const here = existsSync(written) ? [realPath(resolve(written))] : [];
  if (isAbsolute(written)) return [...new Set([resolve(written), ...here])];
  const folders = Object.values(seal?.composition.services ?? {}).flatMap(({ folders }) => folders);
  const bases = [...rootsOf(seal), ...folders.map(({ path }) => path), seal?.composition.folder ?? "/"];
  return [...new Set([...bases.map((base) => absolute(base, written)), ...here])];
}

export function createTargetMatcher(written: string, seal?: Seal) {
  const paths = hostPathsOf(written, seal);
  const services = new Map(Object.entries(seal?.policy.services ?? {}));
  const patterns = new Map(
    targetKinds.map((kind) => {
      try {
        return [kind, normalisePattern(kind, written)];
      } catch {
        return [kind, undefined];
      }
    }),
  );
  const toolchains = seal?.policy.commands.toolchains ?? [];
  const alwaysShown = paths.some(
    (path) =>
      isSystemPath(path) || toolchains.some((tools) => contains(tools, path) || contains(path, tools)),
  );

  const best = (mounts: PlannedMount[]) => exposureOf(mounts, paths);

  return {
    /** Whether a call named it or something below it, reached it by a link, or moved a folder around it. */
    touches({ record, call }: Row): boolean {
      if (record.type === "mask") return paths.some((path) => contains(path, record.path));
      if (!call) return false;
      const service = services.get(call.service ?? "");
      const kind = service?.targets ?? (call.target.includes("://") ? "url" : "path");
      const pattern = patterns.get(kind);
      const carries = service?.ops[call.op]?.subtree;
      const reached = record.type === "result" ? (record.reached ?? []) : [];
      return [call.target, ...Object.values(call.otherTargets ?? {}), ...reached].some((target) => {
        if (target === written || call.rawTarget === written) return true;
        if (pattern && (covers(kind, pattern, target) || (carries && covers(kind, target, pattern))))
          return true;
        const onHost = service?.mount && absolute(isAbsolute(target) ? "/" : service.mount.root, target);
        return onHost && paths.some((path) => contains(path, onHost) || (carries && contains(onHost, path)));
      });
    },

    /** For a command, and for the start of a service that has folders of its own. */
    exposure({ record, call }: Row): Row["could"] {
      if (call?.mounts && ["call", "approval"].includes(record.type))
        return best(call.mounts) ?? (alwaysShown ? "could read" : undefined);
      if (record.type !== "start" || !record.process.startsWith("_services/") || record.call)
        return undefined;
      // A built-in with a root touches files only for calls, which are on record.
      if (services.get(record.program)?.mount) return undefined;
      const folders = seal?.composition.services[record.program]?.folders ?? [];
      const each = folders.map(({ path, write }) => best([{ path, access: write ? "write" : "read" }]));
      return each.find((could) => could === "could write") ?? each.find(Boolean);
    },
  };
}
