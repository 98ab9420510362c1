/** Whose a job or a shell is, and what it counts against. */
import { expect, test } from "vitest";
import service from "../services/shell/main.ts";
import { createRegistry } from "../services/shell/registry.ts";
import { fileOps, succeed } from "./support/project.ts";

test("a shell takes commands from its opener alone, and a cancelled command ends it", async () => {
  const { value } = await succeed({
    services: { shell: { use: "shell" } },
    grants: {
      work: { service: "fs", ops: fileOps },
      shell: { service: "shell", ops: ["open", "send", "output", "start"], delegate: 1 },
    },
    main: async ({ handles: { shell, work }, spawn }) => {
      const opened = shell.stream("open", "s", {}, { lend: { work } });
      await opened[Symbol.asyncIterator]().next();
      const child = await (await spawn("child", { grants: { shell } })).wait();
      const asJob = await codeOf(shell.call("output", "s"));
      const forged = await codeOf(shell.call("start", "child/job", { command: "true" }));
      const leaving = new AbortController();
      const { signal } = leaving;
      const sent = codeOf(shell.call("send", "s", { command: "touch began; sleep 20; exit" }, { signal }));
      while ((await codeOf(work.call("stat", "began"))) !== "ok") await sleep(20);
      leaving.abort();
      return { child, asJob, forged, sent: await sent, state: (await opened.result).state };
    },
    programs: { child: ({ handles: { shell } }) => codeOf(shell.call("send", "s", { command: "true" })) },
  });
  expect(value).toEqual({
    ...{ child: "not_found", asJob: "invalid", forged: "invalid" },
    ...{ sent: "cancelled", state: "stopped" },
  });
});

test("one-shot commands count against the whole tree, and against no other", async () => {
  const { promise, resolve } = Promise.withResolvers();
  const handle = () => ({ stream: () => ({ result: promise }) });
  const run = (caller) =>
    service.ops.run.run({ command: "true" }, { caller, handle }).catch((error) => error.code);
  const filling = ["main", "_services/a"].flatMap((root) =>
    Array.from({ length: 32 }, (_, index) => run(`${root}/worker-${index}`)),
  );
  const more = ["main", "main-2", "_services/a", "_services/b"].map(run);
  resolve("ok");
  expect(await Promise.all(more)).toEqual(["limit", "ok", "limit", "ok"]);
  expect(new Set(await Promise.all(filling))).toEqual(new Set(["ok"]));
});

function workerJobs() {
  const registry = createRegistry();
  function start(ended) {
    const context = { caller: "main/worker", origin: "main/worker", target: "build" };
    const kept = registry.keep(context, () => ({ kind: "job", ended }));
    return { kept, detach: () => Object.assign(context, { caller: "main" }) };
  }
  return { start, names: (caller) => registry.list(caller).map(({ name }) => name) };
}

test("a parent has its child's job only once that is detached", () => {
  const { start, names } = workerJobs();
  const job = start();
  expect([names("main"), names("main/worker")]).toEqual([[], ["build"]]);
  job.detach();
  expect([names("main"), names("main/worker")]).toEqual([["worker/build"], []]);
});

test("a detached job keeps its name while it runs, so the root never has two of one name", async () => {
  const [{ start, names }, { promise, resolve }] = [workerJobs(), Promise.withResolvers()];
  const first = start(promise);
  first.detach();
  await expect(start().kept).rejects.toMatchObject({ code: "exists" });
  resolve();
  await first.kept;
  start().detach();
  expect(names("main")).toEqual(["worker/build"]);
});
