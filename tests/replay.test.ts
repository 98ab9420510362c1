/** Real runs of programs that act at random, and at once. An honest run must never be taken for a forged one. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { suggest } from "../review/policy/suggest.ts";
import { whatIf } from "../review/policy/whatif.ts";
import { openDocument } from "../runtime/config/document.ts";
import { fileOps, project } from "./support/project.ts";

async function restless({ handles, handle, spawn, serve, args: { seed, depth } }) {
  let state = seed;
  function below(limit) {
    state = (state * 48_271) % 2_147_483_647;
    return state % limit;
  }
  const pick = (...choices) => choices[below(choices.length)];
  const rarely = (value) => (below(4) === 0 ? value : undefined);
  const narrowed = (from, delegate) => ({
    ...{ from, delegate, ttlMs: rarely(below(60)), ask: rarely(from === "work" ? ["stat"] : []) },
    ...{ budget: rarely({ calls: below(8), tokens: below(30) }), except: rarely([pick("a", "b")]) },
  });
  const children = [];
  const child = () => children[below(children.length || 1)];
  const work = () => handle(pick("work", "work", "work", "extra", 99));
  const slow = (op) =>
    handles.slow.stream(
      op,
      "x",
      { ms: below(40) },
      { lend: { l: narrowed("work") }, timeoutMs: rarely(below(20)) },
    );
  async function start() {
    const grants = {
      work: narrowed("work", depth),
      slow: narrowed("slow", depth),
      kernel: { from: "kernel", delegate: depth },
    };
    const args = { seed: 1 + below(1e9), depth: depth - 1 };
    if (depth > 0)
      children.push(await spawn("child", { args, grants, lend: rarely({ extra: narrowed("work") }) }));
  }
  const actions = [
    ...[start, start, start],
    () => work().call(pick("stat", "read", "list", "nonsense"), pick("a", "a/1", "./b", "..", "")),
    () => work().call("rename", "a/none", { to: pick("b/none", "/", 7), pad: "x".repeat(pick(0, 3000)) }),
    () => slow("work").result,
    () => slow("work").result,
    () => slow("work").detach(),
    () => below(6) || slow("crash").result,
    () =>
      below(3) ||
      handles.kernel.call(
        "exec",
        "true",
        { stdin: "x".repeat(pick(0, 3000)) },
        { lend: { w: narrowed("work") } },
      ),
    () => child()?.grant("extra", narrowed("work")),
    () => child()?.revoke(pick("work", "slow", "extra")),
    () => below(2) || child()?.kill(),
    async () => {
      const own = await serve(`s${below(6)}`, {
        targets: "name",
        ops: { go: { run: () => sleep(below(10)) } },
      });
      await Promise.all([own.call("go"), child()?.grant(own.name, own)]);
    },
  ];
  for (let step = 0; step < 40; step++) {
    const acting = codeOf((async () => pick(...actions)())());
    if (below(3) === 0) await Promise.race([acting, sleep(20 + 40 * depth)]);
  }
  await sleep(depth * 150);
}

const slow = () => ({
  targets: "name",
  ops: {
    crash: { run: () => process.exit(1) },
    work: {
      async run({ ms }, { reserve, spend, lent }) {
        await reserve({ tokens: 5 });
        await codeOf(lent.l.call("stat", "a"));
        await sleep(ms);
        if (ms % 3) spend({ tokens: ms % 7 });
      },
    },
  },
});

const first = Number(process.env.SEED ?? 1);
test.each(Array.from({ length: Number(process.env.RUNS ?? 6) }, (_, index) => first + index))(
  "random run %d replays, is unchanged under its own policy, and is allowed by its suggestion",
  async (seed) => {
    const { run, out, folder } = project({
      files: { "data/a/1": "1", "data/b": "b" },
      args: { seed: seed * 7919, depth: 2 },
      services: { slow },
      grants: {
        work: { service: "fs", ops: fileOps, delegate: 3 },
        slow: { service: "slow", ops: ["work", "crash"], delegate: 3, budget: { tokens: 900 } },
      },
      programs: { child: { code: restless, isolation: "isolate" } },
      main: restless,
    });
    const { outcome, records } = await run();
    expect([outcome.ok, records.length > 30]).toEqual([true, true]);
    const unchanged = { refused: [], asked: [], changed: [], loosened: [] };
    expect(whatIf(out, openDocument(join(folder, "config.json")))).toMatchObject(unchanged);
    const suggested = openDocument("suggested", JSON.stringify(suggest(out).composition));
    expect(whatIf(out, suggested)).toMatchObject(unchanged);
  },
);
