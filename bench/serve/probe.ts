/** Times each address given, on a fixed schedule so that a stall cannot hide, until its parent asks for the samples. */
import { get } from "node:http";

const everyMs = 20;
const urls = process.argv.slice(2);

/** Milliseconds, or null for a failure. */
const timeGet = (url: string) =>
  new Promise<number | null>((resolve) => {
    const began = performance.now();
    get(url, { signal: AbortSignal.timeout(10_000) }, (response) => {
      response
        .resume()
        .on("end", () => resolve(response.statusCode === 200 ? performance.now() - began : null));
    }).on("error", () => resolve(null));
  });

await Promise.all(urls.map(timeGet));
const samples = urls.map((url) => ({ url, times: [] as Promise<number | null>[] }));
const timer = setInterval(() => {
  for (const { url, times } of samples) times.push(timeGet(url));
}, everyMs);
process.send?.("ready");
process.on("disconnect", () => process.exit());
process.on("message", async () => {
  clearInterval(timer);
  process.send?.(await Promise.all(samples.map(({ times }) => Promise.all(times))));
});
