/** One thread of `scanner.ts`. A fault ends it, which fails every text that waits. */
import { parentPort } from "node:worker_threads";
import { createMasker } from "../../secrets/mask.ts";

let latest = Promise.resolve();

parentPort?.on("message", (json: string) => {
  latest = latest.then(async () => {
    // A masker remembers secrets, and the next text may be of another project.
    const mask = await createMasker();
    parentPort?.postMessage(JSON.stringify(await mask(JSON.parse(json))));
  });
});
