/** The built runner, with the test in the server's place, so that it can hold back, repeat or drop any message. */
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { placesOf } from "../../runtime/hosting/places.ts";
import { startScriptedModel } from "../../scripts/scripted-model.ts";
import { eventually, nodeFlags, repository, temporaryFolder, writeFiles } from "./project.ts";
import { expectSealed } from "./records.ts";

export const serverKey = "the-servers-own-key-0123456789";

export async function runnerProject(script, { files = {}, settings = {} } = {}) {
  const folder = temporaryFolder();
  const root = join(folder, "hosted state");
  const places = placesOf(root, "one");
  for (const made of [places.files, places.state, join(root, "keys")]) mkdirSync(made, { recursive: true });
  symlinkSync("../../../keys", join(places.state, "keys"));
  writeFiles(places.files, files);
  const model = await startScriptedModel(script);
  onTestFinished(model.close);
  let attempts = 0;

  /** With `lists` false, the test answers `records` itself. */
  function attempt(request, { lists = true, ...more } = {}) {
    const child = fork(join(repository, "dist/runner.cjs"), {
      env: { ...process.env, XDG_CONFIG_HOME: join(folder, "config"), NUCLEUS_API_KEY: serverKey },
      execArgv: nodeFlags,
    });
    const exited = once(child, "exit");
    onTestFinished(async () => {
      child.kill("SIGKILL");
      await exited;
    });
    const heard = [];
    child.on("message", (message) => {
      heard.push(message);
      if (lists && message.type === "records") child.send({ type: "listed", records: message.records });
    });
    const models = { scripted: { baseUrl: model.url } };
    const assignment = {
      ...{ run: "run-1", places, person: "member one", allowance: 1_000_000, readOnly: false },
      ...{ attempt: ++attempts, request: { project: "one", ...request }, settings: { models, ...settings } },
      ...more,
    };
    child.send({ type: "assign", assignment });

    const all = (wanted) => heard.filter(({ type }) => type === wanted);
    const events = (wanted) =>
      all("events")
        .flatMap((batch) => batch.events)
        .filter(({ type }) => !wanted || type === wanted);
    async function until(find) {
      await eventually(() => expect(find() || all("ended")[0]).toBeTruthy());
      expect(find(), JSON.stringify(all("ended"))).toBeTruthy();
      return find();
    }
    const next = (wanted, fits = () => true) => until(() => all(wanted).find(fits));
    let calls = 0;
    function call(name, argument = null) {
      const id = ++calls;
      child.send({ type: "call", id, name, argument });
      return next("reply", (reply) => reply.id === id);
    }
    async function ended() {
      const last = await next("ended");
      await exited;
      expect(heard.at(-1)).toBe(last);
      expect(JSON.stringify(heard)).not.toContain(folder.slice(1));
      expect(JSON.stringify(heard)).not.toContain(serverKey);
      expect(all("sealed")).toHaveLength(all("records").length);
      return last;
    }
    const outOf = (index = 0) => join(places.state, "runs", all("records")[index].records);
    return {
      ...{ child, exited, heard, all, events, until, next, call, ended, outOf },
      /** They must be sealed, and must replay. */
      records: (index) => expectSealed(outOf(index)),
      async turn(id, text, again = false) {
        expect(await call("message", { id, text, again })).not.toHaveProperty("refusal");
        return until(() => events("turn").find(({ message }) => message === id));
      },
      stop(by = "operator one") {
        child.send({ type: "stop", by });
        return ended();
      },
    };
  }

  return {
    ...{ folder, root, places, model, attempt },
    read: (path) => readFileSync(join(places.files, path), "utf8"),
    bodies: () => model.requests.map(({ body }) => body),
  };
}
