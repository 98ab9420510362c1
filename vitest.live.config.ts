import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["tests/live/**/*.test.ts"],
    globalSetup: "tests/live/server.ts",
    // The server answers one request at a time, on a CPU.
    fileParallelism: false,
    testTimeout: 300_000,
    hookTimeout: 300_000,
    reporters: "verbose",
  },
});
