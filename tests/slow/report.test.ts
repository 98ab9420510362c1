import { test } from "vitest";
import { expectLargeReport } from "../support/report.ts";

test("a run of 100,000 calls in 100 workers makes a small page, on which any call can be found", () =>
  expectLargeReport(100));
