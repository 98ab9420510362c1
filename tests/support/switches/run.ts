/**
 * Runs test files against source that has switches, all in this process. They are bundled once, in memory, so no
 * mutant can fail to build. Only `test`, `describe` and `onTestFinished` are not Vitest's own.
 */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { format } from "node:util";
import { compileFunction } from "node:vm";
import { build } from "esbuild";
import * as vitest from "vitest";
import { repository } from "../project.ts";

/** A test may fake the global ones. */
const { setTimeout, clearTimeout } = globalThis;

export class Stuck extends Error {}

async function within(ms, task) {
  const late = Promise.withResolvers();
  const timer = setTimeout(() => late.reject(new Stuck(`it took over ${ms} ms`)), ms);
  try {
    return await Promise.race([task(), late.promise]);
  } finally {
    clearTimeout(timer);
  }
}

async function bundle(testFiles, texts) {
  const load = ({ path }) => ({
    loader: "ts",
    contents: (texts.get(path) ?? readFileSync(path, "utf8")).replaceAll(
      "import.meta.url",
      JSON.stringify(pathToFileURL(path)),
    ),
  });
  const { outputFiles } = await build({
    stdin: { contents: testFiles.map((file) => `import "./${file}";`).join(""), resolveDir: repository },
    ...{
      bundle: true,
      write: false,
      platform: "node",
      format: "cjs",
      external: ["vitest", "zod", "fast-check"],
      mainFields: ["module", "main"],
      target: "node24",
    },
    plugins: [{ name: "switches", setup: ({ onLoad }) => onLoad({ filter: /\.ts$/ }, load) }],
  });
  return compileFunction(`"use strict";${outputFiles[0].text}`, ["require", "$switch"]);
}

export async function createRunner(testFiles, texts) {
  const evaluate = await bundle(testFiles, texts);
  const require = createRequire(repository);
  let [active, reached, steps, mostSteps, cleanups] = [-1, new Set(), 0, Number.POSITIVE_INFINITY, []];

  const $switch = {
    /** No timer can stop a loop that never yields, so each turn of one is counted. */
    step() {
      if (++steps > mostSteps) throw new Stuck("it loops");
    },
    off(id) {
      reached?.add(id);
      return id === active;
    },
    force: (id, forced, value) => (Boolean(value) !== forced && $switch.off(id) ? forced : value),
  };

  /** Evaluates all the modules afresh, and gives their tests. */
  function load() {
    const tests = [];
    const each = (declare) =>
      Object.assign(declare, {
        each: (rows) => (name, body) => {
          for (const row of rows) {
            const values = Array.isArray(row) ? row : [row];
            declare(format(name, ...values).slice(0, 120), () => body(...values));
          }
        },
      });
    const own = {
      test: each((name, body) => tests.push({ name, body })),
      describe: each((_, body) => body()),
      onTestFinished: (cleanup) => cleanups.push(cleanup),
    };
    evaluate((name) => (name === "vitest" ? { ...vitest, ...own } : require(name)), $switch);
    return tests;
  }

  /** Gives what made the test fail, if it did. */
  async function attempt({ body }, limitMs) {
    const faults = [];
    const fail = (error) => {
      faults.push(error);
      // What is left to clean up is then cleaned by the sound code.
      [active, mostSteps] = [-1, Number.POSITIVE_INFINITY];
    };
    process.on("uncaughtException", fail).on("unhandledRejection", fail);
    [steps, cleanups] = [0, []];
    await within(limitMs, body).catch(fail);
    for (const cleanup of cleanups.toReversed()) await within(limitMs, cleanup).catch(fail);
    // A rejection that nothing handles is reported only after this turn, and must count against this test.
    await new Promise(setImmediate);
    process.off("uncaughtException", fail).off("unhandledRejection", fail);
    return faults[0];
  }

  async function requirePass(test) {
    const fault = await attempt(test, 90_000);
    if (fault) throw new Error(`"${test.name}" fails with no check switched off`, { cause: fault });
  }

  const usual = load();
  const inLoading = reached;
  const costs = [];
  for (const [index, test] of usual.entries()) {
    reached = new Set();
    const [cpu, began] = [process.cpuUsage(), Date.now()];
    await requirePass(test);
    const { user, system } = process.cpuUsage(cpu);
    costs.push({ index, reached, steps, cpu: user + system, ms: Date.now() - began });
  }
  reached = undefined;
  costs.sort((a, b) => a.cpu - b.cpu);

  /** Checks that lie together tend to fail the same test. */
  let latest = [];

  /** Tries each test in which the switch changes a value, the latest to fail and then the cheapest first. Gives the first failure. */
  async function switchOff(id) {
    active = id;
    try {
      const tests = inLoading.has(id) ? load() : usual;
      for (const cost of new Set([...latest, ...costs])) {
        if (!inLoading.has(id) && !cost.reached.has(id)) continue;
        mostSteps = 100_000 + 10 * cost.steps;
        const fault = await attempt(tests[cost.index], 10_000 + 10 * cost.ms);
        if (!fault) continue;
        latest = cost.cpu < 50_000 ? [cost] : [];
        // The switch is back on, so a second failure shows that it was not the cause.
        await requirePass(usual[cost.index]);
        return fault;
      }
    } finally {
      [active, mostSteps] = [-1, Number.POSITIVE_INFINITY];
    }
  }
  return { tests: usual.length, switchOff };
}
