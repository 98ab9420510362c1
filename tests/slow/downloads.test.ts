import { expect, test } from "vitest";
import { site, workplace } from "../support/net.ts";

test("many large downloads at once all arrive", async () => {
  const body = Buffer.alloc(3 << 20);
  const { host, url } = await site((_, response) => response.end(body));
  const flags =
    "-Z --parallel-immediate --parallel-max 130 --no-progress-meter -w '%{stderr}%{size_download}\\n'";
  const { lines } = await workplace().run(["--net", host], `curl ${flags} '${url}/[1-130]' 2>&1 >/dev/null`);
  expect(lines).toEqual(Array(130).fill(String(body.length)));
});
