/** Each command on a disk that fills, and on a state folder that it cannot write. */
import { execFileSync } from "node:child_process";
import { afterAll, expect, test } from "vitest";
import { smallDisks } from "../support/disks.ts";
import { randomFor, rounds } from "../support/seed.ts";
import { places, scenes, stage, tally } from "./faults-scenes.ts";

const [full, closed] = [tally("A full disk"), tally("A state folder that cannot be written")];
afterAll(() => {
  full.print();
  closed.print();
});

const noRoom = /no space left|no room|disk is full|ENOSPC/i;

async function staged(scene) {
  const set = await stage({ host: smallDisks });
  expect((await set.prepare(scene))?.status ?? 0).toBe(0);
  return set;
}

/** The most that a sound run takes of each place. */
async function needsOf(scene) {
  const set = await staged(scene);
  const now = () => places.map((place) => set.used(set.at[place]));
  const samples = [now()];
  const timer = setInterval(() => samples.push(now()), 10);
  const { status, stdout, stderr, refusal } = await set.play(scene).finally(() => clearInterval(timer));
  expect([status, refusal], stdout + stderr).toEqual([0, undefined]);
  samples.push(now());
  return (place, unit) => {
    const counts = samples.map((sample) => sample[places.indexOf(place)][unit]);
    return Math.max(...counts) - counts[0];
  };
}

/** A failure must give the cause and the path on one line. A path in the project may be relative. */
function unexplained({ status, stdout, stderr, refusal }, cause, folder, isProject) {
  if (status === 0 && !refusal) return [];
  const lines = `${stdout}\n${stderr}`.split("\n").filter((line) => cause.test(line));
  if (lines.length === 0) return ["it does not name the cause"];
  return isProject || lines.some((line) => line.includes(folder)) ? [] : ["it does not name the path"];
}

const draftsIn = (set) =>
  ["project", "out", "tmp"]
    .flatMap((place) => set.find(["**/*", "**/.*", "**/.*/*"], place))
    .filter((path) => /\.(new|tmp|\d+)$|partial|\/\.?nucleus-[^/]*$/.test(path.slice(set.folder.length)))
    .filter((path) => !/(seal\.json\.new|\.nucleus-batch)$/.test(path))
    .map((path) => `it left ${path}`);

async function recovery(set, scene) {
  set.renew();
  const again = await set.play(scene);
  const faults = set.faultsOf(again);
  if (again.status !== 0 || again.refusal)
    faults.push(`it fails afterwards too: ${again.refusal ?? (again.stdout + again.stderr).slice(-500)}`);
  return faults;
}

test.each(Object.entries(scenes))(
  "full: %s says so, spoils nothing, and works with room",
  async (name, scene) => {
    const needs = await needsOf(scene);
    const wrong = [];
    for (const place of scene.writes) {
      const count = rounds(name === "prove" ? 1 : place === "state" ? 4 : 2);
      for (let round = 0; round < count; round++) {
        const random = randomFor(`full ${name} ${place} ${round}`);
        const unit = random() < 0.25 ? "inodes" : "pages";
        // Each round has its own share of the way, so that early and late writes both fail.
        const room = Math.floor(((round + random()) / count) * needs(place, unit));
        const set = await staged(scene);
        const folder = set.at[place];
        set.leave(folder, room, unit);
        const ended = await set.play(scene);
        const faults = [
          ...set.faultsOf(ended),
          ...unexplained(ended, noRoom, folder, place === "project"),
          ...draftsIn(set),
        ];
        set.restore(folder);
        if (ended.status !== 0 || ended.refusal) faults.push(...(await recovery(set, scene)));
        const label = `${name}, ${place} has ${room} of ${needs(place, unit)} ${unit}`;
        wrong.push(...full.note(label, `status ${ended.status}`, faults, ended));
      }
    }
    expect(wrong).toEqual([]);
  },
);

const chmod = (mode) => (set) => execFileSync("chmod", ["-R", mode, `${set.seen(set.at.state)}/`]);
const ways = {
  "mounted read-only": [(set) => set.makeReadOnly(set.at.state), (set) => set.restore(set.at.state)],
  "without write permission": [chmod("u-w"), chmod("u+w")],
};

test.each(Object.entries(scenes).filter(([, { writes }]) => writes.includes("state")))(
  "closed: %s says that it cannot write the state folder, new or used",
  async (name, scene) => {
    const set = await staged(scene);
    const wrong = [];
    for (const age of ["new", "used"]) {
      for (const [way, [close, open]] of Object.entries(ways)) {
        close(set);
        const ended = await set.play(scene);
        const faults = [
          ...set.faultsOf(ended),
          ...unexplained(ended, /read-only|permission denied/i, set.at.state),
          ...(ended.status === 1 ? ["its status is 1, and an unfit host's is 2"] : []),
        ];
        open(set);
        wrong.push(...closed.note(`${name}, ${age} and ${way}`, `status ${ended.status}`, faults, ended));
      }
      if (age === "new") wrong.push(...(await recovery(set, scene)));
    }
    expect(wrong).toEqual([]);
  },
);
