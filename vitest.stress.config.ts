import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["tests/stress/**/*.test.ts"],
    testTimeout: 3_600_000,
    hookTimeout: 300_000,
    // Each looks for stray processes or fills the machine, so they take turns.
    fileParallelism: false,
    // Progress and figures show as they come.
    disableConsoleIntercept: true,
  },
});
