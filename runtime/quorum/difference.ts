/** What a quorum has changed, and which of that bears on the tests. */
import { lstatSync, readFileSync, readlinkSync } from "node:fs";
import { basename, join, normalize } from "node:path";
import { sha256 } from "../../kernel/audit/payload.ts";
import { patchOf } from "../changes/patch.ts";
import { type Change, changesBetween, type Entry, snapshotLimits } from "../changes/snapshot.ts";
import type { QuorumPlan } from "./plan.ts";
import type { Tree } from "./tree.ts";
import type { FileChange } from "./types.ts";

const testWord =
  /(^|[/._-])(tests?|specs?|checks?|testdata|fixtures?|snapshots?|mocks?|golden|e2e)([/._-]|$)/i;
const testName = /(^|\/)(unit)?test|(Tests?|Spec)\.\w+$|\.(snap|bats|feature|t)$/;
/** For languages whose tests sit in the source. */
const inlineTest = /#\[(cfg\(test\)|(\w+::)?test)\]|import\.meta\.vitest|^\s*>>> /m;
const configuration =
  /^(package\.json|\.(npm|yarn|mocha|babel|nyc|coverage)rc.*|(jest|vitest|vite|karma|playwright|cypress|babel)\..+|(conftest|sitecustomize|noxfile|pytest)\.py|pyproject\.toml|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|Cargo\.toml|go\.(mod|work)|(GNUm|M|m)akefile|.+\.mk|CMakeLists\.txt|pom\.xml|gradlew|build\.gradle.*|mix\.exs)$/;
/** `python -m pytest` looks in the project first. */
const runnerFolder = /(^|\/)\.cargo(\/|$)|^_?pytest(\/|$)/;

/** Nothing if it is too large, or is no longer what was scanned. */
function read({ root }: Tree, path: string, { kind, digest }: Entry): Buffer | undefined {
  try {
    const file = join(root, path);
    if (kind === "folder" || lstatSync(file).size > snapshotLimits.fileBytes) return undefined;
    const bytes = kind === "link" ? readlinkSync(file, "buffer") : readFileSync(file);
    return sha256(bytes) === digest ? bytes : undefined;
  } catch {
    return undefined;
  }
}

const isFile = (entry?: Entry) => entry !== undefined && entry.kind !== "folder";

const summaryOf = ({ path, before, after }: Change): FileChange => ({
  path,
  how: !isFile(before) ? "added" : isFile(after) ? "changed" : "removed",
});

export function compare(original: Tree, now: Tree, { tests, checks }: Pick<QuorumPlan, "tests" | "checks">) {
  const all = changesBetween(original.entries, now.entries).filter(
    ({ before, after }) => isFile(before) || isFile(after),
  );
  const readers = new Map<Entry, () => Buffer | undefined>();
  for (const { path, before, after } of all) {
    if (before) readers.set(before, () => read(original, path, before));
    if (after) readers.set(after, () => read(now, path, after));
  }
  const contents = { contentOf: (entry: Entry) => readers.get(entry)?.() };
  const wordsOf = (text: string) => text.split(/[\s;&|<>()'"=]+/).map(normalize);
  // Of the person's checks only the script that one runs, since the rest names the code under test.
  const named = new Set([
    ...tests.flatMap(({ command, script = "" }) => wordsOf(`${command} ${script}`)),
    ...checks
      .flatMap((command) => command.replace(/(^|\s)(-|\w+=)\S*/g, "").split(/[;&|\n]/))
      .flatMap((part) => wordsOf(part.trim()).slice(0, 2)),
  ]);

  function bearsOnTests({ path, before }: Change): boolean {
    if (configuration.test(basename(path)) || runnerFolder.test(path) || named.has(path)) return true;
    if (!before || !isFile(before)) return false;
    return testWord.test(path) || testName.test(path) || inlineTest.test(String(contents.contentOf(before)));
  }

  const reversed = all.map(({ path, before, after }) => ({ path, before: after, after: before }));
  return {
    ...patchOf(all, contents),
    undo: () => patchOf(reversed, contents).patch,
    changes: all.map(summaryOf),
    testChanges: all
      .filter(bearsOnTests)
      .map((change) => ({ ...summaryOf(change), patch: patchOf([change], contents).patch })),
  };
}
