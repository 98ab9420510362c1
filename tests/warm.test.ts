import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { asFunction, bytecodeName } from "../kernel/sandbox/warm.ts";
import { cli, launch, nodeFlags, project, repository, succeed } from "./support/project.ts";

test("V8 takes the command's bytecode, and a bundle that differs in one byte has none", async () => {
  const script = `
    const { asFunction, precompiled } = require("./kernel/sandbox/warm.ts");
    const text = fs.readFileSync(process.argv[1], "utf8");
    JSON.stringify([text, text.replace("nucleus", "nuclear")].map((source) => precompiled(asFunction(source), "")?.cachedDataRejected))`;
  const { stdout, stderr } = await launch(process.execPath, [...nodeFlags, "-p", script, cli], {
    cwd: repository,
  }).ended;
  expect(JSON.parse(stdout), stderr).toEqual([false, null]);
});

test("a sandbox takes its bytecode from a folder that it cannot change, and that holds only what the build made", async () => {
  const source = asFunction(readFileSync(join(repository, "dist/inside/process-main.cjs"), "utf8"));
  const { value } = await succeed({
    args: { source, name: bytecodeName(source) },
    main: async ({ args }) => {
      const [fs, { Script }] = ["node:fs", "node:vm"].map((name) => process.getBuiltinModule(name));
      const cachedData = fs.readFileSync(`/nucleus/warm/${args.name}`);
      const write = async (name) => fs.appendFileSync(`/nucleus/warm/${name}`, "");
      return {
        rejected: new Script(args.source, { cachedData }).cachedDataRejected,
        names: fs.readdirSync("/nucleus/warm"),
        writes: await Promise.all([args.name, "node.blob", "new"].map((name) => codeOf(write(name)))),
      };
    },
  });
  const names = readdirSync(join(process.env.NUCLEUS_WARM, "../guest"));
  expect(value).toEqual({ rejected: false, names, writes: Array(3).fill("EROFS") });
});

test("sandboxes that start from one snapshot share no randomness, and a command without one gives them none", async () => {
  const main = async () => ({
    random: [Math.random(), crypto.randomUUID()],
    warm: process.getBuiltinModule("node:fs").existsSync("/nucleus/warm"),
  });
  const { folder, finish } = project({ main });
  const env = { XDG_STATE_HOME: join(folder, "state") };
  const runs = await Promise.all([
    succeed({ main }),
    succeed({ main }),
    finish(launch(process.execPath, [cli, "run", "--json", "config.json"], { cwd: folder, env })),
  ]);
  expect(runs.map(({ value }) => value.warm)).toEqual([true, true, false]);
  expect(new Set(runs.flatMap(({ value }) => value.random)).size).toBe(6);
});
