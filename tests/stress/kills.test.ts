/** SIGKILLs at seeded points of the built command. `ONLY=chat` keeps to one workload, and `LANES` run at once. */
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { startScriptedModel } from "../../scripts/scripted-model.ts";
import { pick, strike } from "../support/kills/aim.ts";
import * as checks from "../support/kills/checks.ts";
import { createFamily } from "../support/kills/processes.ts";
import { workloads } from "../support/kills/workloads.ts";
import { cli, nodeFlags, temporaryFolder, writeFiles } from "../support/project.ts";
import { readSeal } from "../support/records.ts";
import { randomFor, rounds, seed } from "../support/seed.ts";

const wanted = rounds(200);
const { ONLY: only } = process.env;
const lanes = Number(process.env.LANES ?? 2);
const roundsInOneFolder = 4;
const hungAfterMs = 300_000;
/** An empty cgroup is removed by any run that starts once it is this old. */
const cgroupsStaleMs = 10_000;

/** A stack trace, or blame for a host that has done nothing wrong. */
const unexplained = /^\s+at .*:\d+:\d+|^It said: nothing/m;

const figures = {};
function count(figure, name, amount = 1) {
  figures[figure] ??= {};
  figures[figure][name] = (figures[figure][name] ?? 0) + amount;
}

async function openBench(cgroups) {
  const [top, family] = [temporaryFolder(), createFamily()];
  const bench = { family, cgroups, model: undefined, folders: 0 };
  const server = await startScriptedModel((body) => bench.model(body));
  onTestFinished(server.close);

  function newPlace() {
    const folder = join(top, String(++bench.folders));
    const [project, state, tmp] = ["project", "state", "tmp"].map((name) => join(folder, name));
    writeFiles(project, { old: checks.block("old", 50) });
    for (const path of [state, tmp]) mkdirSync(path);
    const env = {
      XDG_STATE_HOME: state,
      XDG_CONFIG_HOME: join(folder, "config"),
      TMPDIR: tmp,
      NUCLEUS_API_KEY: "",
    };
    function start(args) {
      const started = family.launch([process.execPath, ...nodeFlags, cli, ...args], { cwd: folder, env });
      started.child.stdin.end();
      const timer = setTimeout(() => Object.assign(started, { hung: true }) && family.end(), hungAfterMs);
      void started.ended.then(() => clearTimeout(timer));
      return started;
    }
    return { folder, project, state, start, uses: 0, hasHistory: false };
  }

  async function prepare(name, place, tag) {
    const flags = ["--base-url", server.url, "--model", "scripted"];
    const work = workloads[name].prepare(place.folder, tag, flags, () => place.hasHistory);
    bench.model = work.model;
    server.requests.length = 0;
    if (work.first) await place.start(work.first).ended;
    return work;
  }
  return Object.assign(bench, { newPlace, prepare });
}

/** How long a workload is when nothing is killed, by both of `strike`'s clocks. */
async function measure(bench, name) {
  const place = bench.newPlace();
  const { args } = await bench.prepare(name, place, "r0");
  const lengths = {};
  const started = place.start(args);
  const never = { cpuTime: Infinity, changes: Infinity, random: () => 0, cgroups: bench.cgroups };
  await Promise.all(
    ["project", "state"].map(async (part) => {
      lengths[part] = await strike(started.child, { ...never, folders: [place[part]] });
    }),
  );
  const { status, stderr } = await started.ended;
  expect(status, stderr).toBe(0);
  return lengths;
}

/** The draft of a seal that follows a record: a checkpoint, or the last. */
function atSealing({ folder }) {
  let recording = false;
  function counts(name) {
    recording ||= name.endsWith("transcript.jsonl") && !name.includes(".history");
    return recording && name.endsWith("seal.json.new");
  }
  return { cpuTime: Infinity, changes: 1, counts, folders: [folder] };
}

function pointFor(random, victim, lengths, place) {
  if (victim === "kernel" && random() < 0.15) return atSealing(place);
  const watchable = ["project", ...(victim === "kernel" ? ["state"] : [])].filter(
    (part) => lengths[part].changes > 0,
  );
  const part = ["kernel", "files"].includes(victim) && random() < 0.5 ? pick(watchable, random) : undefined;
  return part
    ? { cpuTime: Infinity, changes: Math.ceil(random() * lengths[part].changes), folders: [place[part]] }
    : { cpuTime: random() * lengths.state.cpuTime, changes: Infinity, folders: [] };
}

/** A guest's records say what it was. Without them it was ending anyway, and the kill does not count. */
function nameOf(victim, records) {
  if (victim !== "guest" && victim !== "files") return victim;
  const exit = records.find(({ type, reason }) => type === "exit" && /^it was killed/.test(reason));
  if (!exit) return undefined;
  if (exit.process.startsWith("_services/")) return victim === "files" ? "files service" : "other service";
  return exit.process.includes("/") && !/^chat\/[^/]+$/.test(exit.process) ? "worker" : "agent";
}

function stageOf(runs, records) {
  if (records.length === 0) return "before the first record";
  if ([...runs.values()].every((out) => readSeal(out).state !== "running")) return "after a last seal";
  if ([...runs.values()].some((out) => existsSync(join(out, "seal.json.new")))) return "sealing";
  return records.some(({ type, process }) => type === "exit" && !process.includes("/"))
    ? "sealing"
    : "at work";
}

/** Gives the faults, and whether the kill came in time to count. */
async function round(bench, name, place, lengths, number, random) {
  const { folder, project, start } = place;
  const work = await bench.prepare(name, place, `r${number}`);
  const [before, earlier] = [checks.pictureOf(project), checks.runsBelow(folder)];
  const isFirst = !existsSync(join(place.state, "nucleus"));
  const victim = pick(workloads[name].victims, random);
  const point = pointFor(random, victim, lengths, place);

  const started = start(work.args);
  const { killed } = await strike(started.child, { ...point, victim, random, cgroups: bench.cgroups });
  const { status, stderr } = await started.ended;
  const faults = [...(await checks.strayProcesses(bench.family)), ...checks.unreadableFiles(folder)];
  bench.family.end();
  if (started.hung) faults.push("the command never ended");
  else if (status !== null && (status > 2 || unexplained.test(stderr)))
    faults.push(`the command ended with ${status}: ${stderr.slice(-400)}`);

  const all = checks.runsBelow(folder);
  const runs = new Map([...all].filter(([id]) => !earlier.has(id)));
  const [records, after] = [checks.recordsOf(runs), checks.pictureOf(project)];
  faults.push(...checks.unrecordedEffects(before, after, records), ...checks.brokenDatabases(folder));
  count("checked", "databases", checks.databasesBelow(folder).length);
  count("checked", "new runs", runs.size);
  count("checked", "records", records.length);

  const audit = all.size > 0 && (await start(["audit", "verify", "--json", "."]).ended);
  const verdicts = audit ? JSON.parse(audit.stdout).runs : [];
  faults.push(...checks.falseVerdicts(all, verdicts));

  // A kernel that lives takes back what a call left half done. For a dead one, the next command does.
  const inFlight = verdicts.filter(({ run }) => runs.has(run)).flatMap((verdict) => verdict.inFlight);
  const mayWait = (path) =>
    status === null &&
    (checks.isDraft(path) ||
      inFlight.some(({ op, target }) => ({ append: target, rename: `${target}-moved` })[op] === path));
  for (const path of checks.halfWritten(after)) {
    if (mayWait(path))
      count("left for the next command", checks.isDraft(path) ? "drafts" : "appends or renames");
    else faults.push(`${path} is half written`);
  }
  const litter = checks.litterIn(folder);
  if (status !== null) faults.push(...litter.map((path) => `${path} outlasts a kernel that ended by itself`));
  else if (litter.some((path) => path.startsWith("tmp/")))
    count("left for the next command", "copies in TMPDIR");
  const stage = stageOf(runs, records);

  const next = await start(work.next()).ended;
  // A sample whose agent or check was killed keeps that verdict.
  if (next.status !== 0 && !(name === "batch" && status === 1 && next.status === 1))
    faults.push(`the next command ended with ${next.status}: ${next.stderr.slice(-400)}`);
  place.hasHistory = true;
  const left = [...checks.halfWritten(checks.pictureOf(project)), ...checks.litterIn(folder)];
  faults.push(...left.map((path) => `${path} outlasts the next command`), ...checks.unreadableFiles(folder));

  const hit = killed && (victim === "kernel" ? status === null : true) && nameOf(victim, records);
  if (hit) {
    count("victims", hit);
    count("workloads", name);
    count("state folder", isFirst ? "first start" : "used before");
    if (hit === "kernel") count("the kernel's stage", stage);
    if (
      hit === "kernel" &&
      inFlight.some(({ op }) => /^(create|write|append|edit|rename|remove|mkdir)$/.test(op))
    )
      count("the kernel's stage", "(of all, with a change to a file in flight)");
  } else count("not counted", "came after the victim's end");
  return { hit, faults: faults.map((fault) => `try ${number} (${name}, ${victim}): ${fault}`) };
}

test(`${wanted} SIGKILLs leave no unrecorded effect, half-written file, broken database or stray process`, async () => {
  const names = Object.entries(workloads).flatMap(([name, { share }]) => Array(share).fill(name));
  const [lengths, faults, cgroups] = [{}, [], new Set()];
  let kills = 0;

  /** Each has its own tries, folders, model server and mark. */
  async function lane(index) {
    const [bench, places] = [await openBench(cgroups), {}];
    let due = Math.ceil((wanted - index) / lanes);
    for (let number = index + 1; due > 0 && number <= 3 * wanted + 10; number += lanes) {
      const random = randomFor(`kill ${number}`);
      const name = pick(only ? [only] : names, random);
      lengths[name] ??= measure(bench, name);
      places[name] ??= bench.newPlace();
      const result = await round(bench, name, places[name], await lengths[name], number, random);
      if (++places[name].uses === roundsInOneFolder || result.faults.length > 0) {
        rmSync(places[name].folder, { recursive: true });
        places[name] = undefined;
      }
      faults.push(...result.faults);
      for (const fault of result.faults) console.log(fault);
      if (result.hit) due--;
      if (result.hit && ++kills % 10 === 0) console.log(`${kills} kills, ${faults.length} faults`);
    }
    return bench;
  }
  const [bench] = await Promise.all(Array.from({ length: lanes }, (_, index) => lane(index)));

  await sleep(cgroupsStaleMs);
  await bench.newPlace().start(["exec", "--", "true"]).ended;
  faults.push(...checks.cgroupsLeft(cgroups).map((path) => `${path} was never removed`));
  count("checked", "cgroups", cgroups.size);

  console.log(`seed ${seed}: ${kills} kills, ${faults.length} faults`);
  for (const [figure, counts] of Object.entries(figures))
    console.log(
      `${figure}: ${Object.entries(counts)
        .map(([name, amount]) => `${name} ${amount}`)
        .join(", ")}`,
    );
  expect(faults).toEqual([]);
  expect(kills).toBe(wanted);
});
