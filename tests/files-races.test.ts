/** Another process changes an entry after the files service has looked at it, and before it acts. */
import { execFileSync } from "node:child_process";
import { closeSync, openSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { create, rename } from "../services/files/changing.ts";
import { locate } from "../services/files/locate.ts";
import service from "../services/files/main.ts";
import { read } from "../services/files/reading.ts";
import { temporaryFolder, writeFiles } from "./support/project.ts";

const unnoted = (_, change) => change();

function folder() {
  const root = temporaryFolder();
  writeFiles(root, { secret: "secret", "work/a": "a" });
  const bounds = { root, hostRoot: root, scope: ["work"], except: [], onName() {} };
  const at = (target, use) => locate(bounds, target, true, use);
  const raced = (target, meanwhile, use) => () =>
    at(target, (place) => {
      const path = join(root, target);
      rmSync(path, { force: true });
      meanwhile(path);
      return use(place);
    });
  return { root, at, raced };
}

test("a file that becomes a link or a FIFO is not read", () => {
  const toLink = (path) => symlinkSync("../secret", path);
  function toFifo(path) {
    execFileSync("mkfifo", [path]);
    // With a writer, not even a careless open blocks.
    const writer = openSync(path, "r+");
    onTestFinished(() => closeSync(writer));
  }
  const reading = (place) => read(place, {});
  expect(folder().raced("work/a", toLink, reading)).toThrow("ELOOP");
  expect(folder().raced("work/a", toFifo, reading)).toThrow("it is a FIFO");
});

test.each([
  ["create", (place) => create(unnoted, place, Buffer.from("mine"))],
  ["rename", (place, at) => at("work/a", (from) => rename(unnoted, from, place))],
])("%s does not overwrite a file that has just appeared", (_, change) => {
  const { root, at, raced } = folder();
  const appear = (path) => writeFileSync(path, "theirs");
  expect(raced("work/b", appear, (place) => change(place, at))).toThrow("EEXIST");
  expect(readFileSync(join(root, "work/b"), "utf8")).toBe("theirs");
  expect(readdirSync(join(root, "work"))).toEqual(["a", "b"]);
});

test("nothing changes once the access log cannot be opened", () => {
  const { root } = folder();
  const folders = { root, accessLog: join(root, "gone/access.jsonl") };
  const call = { target: "work/a", scope: ["."], except: [], settings: { root }, folders };
  expect(() => service.ops.remove.run({}, call)).toThrow();
  expect(readdirSync(join(root, "work"))).toEqual(["a"]);
});
