/** One HTML file about a run. It loads nothing, and runs no script but its own. */
import { hash } from "node:crypto";
import { closeSync, lstatSync, openSync, readFileSync, readSync } from "node:fs";
import { resolve } from "node:path";
import { SetupError } from "../../runtime/errors.ts";
import { contains, inPackage, realPath, shown } from "../../runtime/places.ts";
import type { Mask } from "../../runtime/secrets/mask.ts";
import { replaceFile } from "../../sdk/disk.ts";
import { ReviewError } from "../errors.ts";
import { openLog } from "../log/index.ts";
import { rootsOf } from "../log/target.ts";
import type { ReadOptions } from "../log/timeline.ts";
import { describeVerification } from "../verify/describe.ts";
import { type VerifyOptions, verifyRun } from "../verify/index.ts";
import { createAuthority } from "./authority.ts";
import type { ReportData } from "./data.ts";
import { createEvents } from "./events.ts";

const maxRecords = 1_000_000;
const opening = '<!doctype html>\n<html lang="en" data-nucleus-report="1">';

function htmlOf(data: ReportData): string {
  const [script, style] = ["js", "css"].map((kind) => readFileSync(inPackage(`dist/report.${kind}`), "utf8"));
  const allowing = (text = "") => `'sha256-${hash("sha256", text, "base64")}'`;
  const policy = `default-src 'none'; script-src ${allowing(script)}; style-src ${allowing(style)}; base-uri 'none'; form-action 'none'`;
  return `${opening}
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Nucleus run</title>
<style>${style}</style>
<body>
<noscript>This report needs JavaScript. "nucleus audit log" shows the same records as text.</noscript>
<script type="application/json" id="data">${JSON.stringify(data).replaceAll("<", "\\u003c")}</script>
<script>${script}</script>
</body>
</html>
`;
}

/** An earlier report may be replaced, and nothing else. */
function requireFree(file: string, folder: string): void {
  const refuse = (why: string) => new SetupError(`${shown(file)} ${why}. Name another file with --out.`);
  if (contains(realPath(folder), realPath(file))) throw refuse("would lie among the records");
  const stats = lstatSync(file, { throwIfNoEntry: false });
  if (!stats || (stats.isFile() && stats.size === 0)) return;
  if (!stats.isFile()) throw refuse("is not a plain file");
  const [descriptor, start] = [openSync(file, "r"), Buffer.alloc(opening.length)];
  readSync(descriptor, start);
  closeSync(descriptor);
  if (start.toString() !== opening) throw refuse("exists, and is not a report");
}

/** All that the page shows, masked. */
export async function reportDataOf(
  folder: string,
  mask: Mask,
  options: VerifyOptions & ReadOptions,
  onOpened?: (run?: string) => void,
): Promise<ReportData> {
  const { onProgress } = options;
  const half = (second: number) => (done: number, total: number) =>
    onProgress?.(second * total + done, 2 * total);
  const { seal, batches } = openLog(folder, {}, mask, { ...options, onProgress: half(1) });
  onOpened?.(seal?.run);
  function requireWithinLimit(records: number): void {
    if (records <= maxRecords) return;
    throw new ReviewError(
      `a report holds at most ${maxRecords} records. Use \`nucleus audit log\` or \`sql\` on this run.`,
    );
  }
  requireWithinLimit(seal?.seq ?? 0);

  const authority = createAuthority();
  const verification = verifyRun(folder, { ...options, onStep: authority.onStep, onProgress: half(0) });
  const events = createEvents();
  let records = 0;
  for await (const rows of batches()) {
    records += rows.length;
    requireWithinLimit(records);
    rows.forEach(events.add);
  }

  const { status } = verification;
  const roots = rootsOf(seal);
  const findings = describeVerification({ ...(await mask(verification)), folder: "" });
  const services = ["kernel", ...Object.keys(seal?.policy.services ?? {})];
  const about = await mask({ run: seal?.run ?? "", roots, services, ...authority.result() });
  return { status, findings, ...about, ...events.result() };
}

export async function writeReport(
  folder: string,
  mask: Mask,
  options: VerifyOptions & ReadOptions & { out?: string },
) {
  let file = "";
  const data = await reportDataOf(folder, mask, options, (run = "unknown") => {
    file = resolve(options.out ?? `nucleus-report-${run}.html`);
    requireFree(file, folder);
  });
  replaceFile(file, htmlOf(data), { mode: 0o600 });
  return { file, status: data.status };
}
