import { defaultExclude, defineConfig } from "vitest/config";
import { SlowFirst } from "./tests/support/slow-first.ts";

export default defineConfig({
  test: {
    include: ["tests/**/*.test.ts"],
    exclude: [...defaultExclude, "tests/{live,lean,math,cluster,slow,stress}/**"],
    testTimeout: 90_000,
    hookTimeout: 90_000,
    // One more than CI has cores, since many tests wait for a deadline.
    maxWorkers: 3,
    sequence: { sequencer: SlowFirst },
  },
});
