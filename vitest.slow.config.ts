import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["tests/slow/**/*.test.ts"], testTimeout: 600_000, hookTimeout: 300_000, maxWorkers: 2 },
});
