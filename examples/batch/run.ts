/**
 * Runs two samples of each task beside this file, and prints each verdict. Ctrl-C stops it, and the next run resumes.
 * Usage: node run.ts BASE_URL MODEL OUT
 */
import { join } from "node:path";
import { runBatch } from "nucleus-runtime";

const [baseUrl, model, out] = process.argv.slice(2);
const stop = new AbortController();
process.once("SIGINT", () => stop.abort());

const summary = await runBatch(join(import.meta.dirname, "tasks.jsonl"), {
  baseUrl,
  model,
  out,
  samples: 2,
  concurrency: 2,
  signal: stop.signal,
  onEvent(event) {
    if (event.type === "finished") console.log(`${event.id} #${event.sample}: ${event.result.status}`);
  },
});
console.log(`${summary.counts.passed} passed. The results are in ${summary.results}`);
process.exitCode = summary.ok ? 0 : 1;
