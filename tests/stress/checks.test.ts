/** Switches off each check of the kernel in turn, and expects a test to fail. `ONLY=budget` keeps those so named. */
import { globSync } from "node:fs";
import { expect, test } from "vitest";
import { repository } from "../support/project.ts";
import { findChecks } from "../support/switches/find.ts";
import { createRunner, Stuck } from "../support/switches/run.ts";
import { spare } from "../support/switches/spare.ts";

const find = (...patterns) => globSync(patterns, { cwd: repository }).sort();
const sources = find(
  "kernel/core/*.ts",
  "kernel/{approvals,commands,expiry,flights,frames,receive,records-op,streams}.ts",
  "kernel/sandbox/seccomp.ts",
  "sdk/{command,grants,targets/*}.ts",
);
/** Part of `npm test`. None of them runs the built command, which has no switches. */
const testFiles = find("tests/{core,core-*,limits-kernel,wire-*,frames,targets,seccomp}.test.ts");

test("a test fails for each check that is switched off, unless the check is listed as spare", async () => {
  const { checks, texts } = findChecks(sources);
  const { tests, switchOff } = await createRunner(testFiles, texts);
  console.log(`${checks.length} checks in ${texts.size} files. ${tests} tests pass with none switched off.`);

  const isChosen = (name) => new RegExp(process.env.ONLY ?? "").test(name);
  const [survivors, caught, stuck] = [[], [], []];
  for (const [id, { name, line }] of checks.entries()) {
    if (!isChosen(name)) continue;
    const failure = await switchOff(id);
    (!failure ? survivors : failure instanceof Stuck ? stuck : caught).push(name);
    if (!failure && !spare.has(name)) console.log(`no test fails for line ${line} of ${name}`);
    if (failure instanceof Stuck) console.log(`stopped, as ${failure.message}: ${name}`);
    if (id % 100 === 99) console.log(`${id + 1} of ${checks.length}`);
  }

  console.log(
    `${caught.length} failed a test, ${stuck.length} were stuck in one, and ${survivors.length} passed all.`,
  );
  for (const [sort, names] of Map.groupBy(survivors, (name) => spare.get(name) ?? "not listed"))
    console.log(`  ${names.length} ${sort}`);
  expect(caught.length).toBeGreaterThan(0);
  expect(survivors.toSorted()).toEqual([...spare.keys()].filter(isChosen).sort());
});
