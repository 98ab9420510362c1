/** The limits of configuration.md that take a real run, or long, each at its default and one past it. */
import { expect, test } from "vitest";
import { boot } from "../support/core.ts";
import { succeed } from "../support/project.ts";

test("a tree spawns 100,000 times", () => {
  const { root, spawn, step } = boot();
  const codes = Array.from({ length: 100_001 }, (_, number) => {
    const { code, started } = spawn(root, {}, { as: `child-${number}` });
    if (started) step({ type: "kill", process: root, child: `child-${number}` });
    return code;
  });
  expect([codes.lastIndexOf("allow"), codes.indexOf("limit")]).toEqual([99_999, 100_000]);
});

test("a process has 256 calls in flight, and 16 MiB of them", async () => {
  const { value } = await succeed({
    main: async ({ serve }) => {
      let gate = Promise.withResolvers();
      const own = await serve("own", { targets: "name", ops: { wait: { run: () => gate.promise } } });
      async function refusedOf(sizes) {
        gate = Promise.withResolvers();
        const calls = sizes.map((size) => codeOf(own.call("wait", "x", "x".repeat(size))));
        await Promise.race([calls.at(-1), sleep(20_000)]);
        gate.resolve();
        return (await Promise.all(calls)).flatMap((code, place) => (code === "ok" ? [] : `${place} ${code}`));
      }
      // The frames around 16 MiB less 8 KiB take under 1 KiB.
      return [
        await refusedOf(Array(257).fill(1)),
        await refusedOf([...Array(8).fill((2 << 20) - 1024), 8192]),
      ];
    },
  });
  expect(value).toEqual([["256 limit"], ["8 limit"]]);
});

test("/tmp and /dev/shm each hold 64 MiB", async () => {
  const { value } = await succeed({
    main: async () => {
      const { appendFile } = process.getBuiltinModule("node:fs/promises");
      const codes = [];
      for (const folder of ["/tmp", "/dev/shm"])
        for (const size of [64 << 20, 1])
          codes.push(await codeOf(appendFile(`${folder}/a`, Buffer.alloc(size))));
      return codes;
    },
  });
  expect(value).toEqual(["ok", "ENOSPC", "ok", "ENOSPC"]);
});
