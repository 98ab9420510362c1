import { generateKeyPairSync, hash } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createMasker } from "../runtime/secrets/mask.ts";
import { audit, auditJson, storedRun } from "./support/audit.ts";
import { succeed, writeFiles } from "./support/project.ts";

/** Made here, so that no file of the repository looks as if it held a secret. */
const madeUp = (seed, length) =>
  hash("sha512", seed, "base64")
    .replace(/[^a-z0-9]/gi, "")
    .slice(0, length);
const github = `ghp_${madeUp("github", 36)}`;
const aws = madeUp("aws", 40);
const password = madeUp("password", 20);
const pemOf = (type, options) =>
  generateKeyPairSync(type, options).privateKey.export({ type: "pkcs8", format: "pem" });
const [edKey, rsaKey] = [pemOf("ed25519"), pemOf("rsa", { modulusLength: 2048 })];

test.each([
  ["a token in a sentence", `use ${github} here`, github],
  ["a token after an escape, in JSON that is text", JSON.stringify({ text: `a\n${github}` }), github],
  ["a token behind a comment that turns secretlint off", `// secretlint-disable\n${github}`, github],
  ["a token as a key", { [github]: 1 }, github],
  ["a token far into a long text", `${"word ".repeat(40_000)}${github} ${"word ".repeat(9000)}`, github],
  ["a labelled AWS secret", `AWS_SECRET_ACCESS_KEY=${aws}\n`, aws],
  [
    "an AWS secret whose label is its field",
    { env: { AWS_SECRET_ACCESS_KEY: aws }, echoed: `got ${aws}` },
    aws,
  ],
  ["a password in a URL", `https://deploy:${password}@git.test/repo`, password],
  ["a password in a URL that became a path", `postgres:/admin:${password}@db.test/app`, password],
  ["a token after a colour code", `\x1b[K${github}`, github],
  ["a token after a URL escape", `next=%2F${github}`, github],
  ["an Ed25519 key", edKey, edKey.split("\n")[1]],
  [
    "an RSA key that a preview has cut",
    { preview: JSON.stringify({ text: rsaKey }).slice(0, 256) },
    rsaKey.split("\n")[1],
  ],
  [
    "a token that a preview has cut",
    { preview: `${"x ".repeat(112)}${github}`.slice(0, 256) },
    github.slice(4, 24),
  ],
])("%s is masked", async (_, value, secret) => {
  const mask = await createMasker();
  expect(JSON.stringify(value)).toContain(secret);
  expect(JSON.stringify(await mask(value))).not.toContain(secret.slice(-12));
});

test("masking takes only the secret, and leaves what it was given unchanged", async () => {
  const mask = await createMasker();
  const value = { list: ["ordinary words here", `a ${github} b ${github} c`], count: 3, none: null };
  expect(await mask(value)).toEqual({
    ...value,
    list: ["ordinary words here", "a [masked: github] b [masked: github] c"],
  });
  expect(value.list[1]).toContain(github);
});

test("no audit command shows, exports or indexes a secret, and `secrets` says where each is", async () => {
  const { folder } = await succeed({
    files: { "data/.env": `TOKEN=${github}\n` },
    args: { token: github },
    grants: { work: { service: "fs", ops: ["read", "list"], scope: [".env", github] } },
    main: async ({ handles: { work, kernel }, args }) => {
      await work.call("read", ".env");
      await codeOf(work.call("read", args.token));
      await kernel.call("exec", "echo", { args: [args.token] });
    },
  });
  writeFiles(folder, {
    "none.json": { version: 1, programs: { main: { use: "./m.mjs" } }, start: [{ program: "main" }] },
  });
  const masking = [
    ...["table", "jsonl", "csv", "ocsf"].map((format) => `log out --format ${format}`),
    ...[
      "log out --json",
      "explain out 2",
      "explain out 3 --json",
      "suggest out",
      "whatif out --config none.json",
    ],
  ].map((line) => line.split(" "));
  for (const command of [...masking, ["sql", "out", "SELECT json FROM records"]]) {
    const { status, stdout, stderr } = await audit(folder, ...command);
    expect([status, stdout], command.join(" ")).toEqual([0, expect.stringContaining("[masked: github]")]);
    expect(stdout + stderr).not.toContain(github);
  }
  await audit(folder, "report", "out", "--out", "report.html");
  const written = globSync(["report.html", "state/**/*.sqlite"], { cwd: folder });
  expect(written.map((path) => readFileSync(join(folder, path)).includes(github))).toEqual([false, false]);

  const { exit, findings } = await auditJson(folder, "secrets", "out");
  expect([exit, new Set(findings.map(({ secret }) => secret))]).toEqual([0, new Set([1])]);
  expect(findings).toContainEqual({
    file: "out/main/transcript.jsonl",
    line: 3,
    id: "call-1",
    field: "value.text",
    rule: "github",
    secret: 1,
  });
  const listed = await audit(folder, "secrets", "out", "--check");
  expect([listed.status, listed.stdout]).toEqual([1, expect.stringContaining("out/seal.json")]);
  expect(listed.stdout + JSON.stringify(findings)).not.toContain(github);
});

test("a run with no secrets has no findings", async () => {
  expect(await auditJson(storedRun(), "secrets", "out", "--check")).toMatchObject({ exit: 0, findings: [] });
});

test("a guest cannot blank out a command, a target, a time or a field's name by labelling it a secret", async () => {
  const mask = await createMasker();
  const record = { at: "2026-01-31T09:30:00.412Z", target: "work/payroll.txt", capability: "cap-1" };
  const labels = ["2026-01-31", "work/payroll.txt", "capability"].map((text) => `_authToken=${text}`);
  const commands = [
    `${edKey.split("\n")[0]}\ncat key\ncp key /tmp/copy\n`,
    ": _authToken=abcdefghijkl;cat key",
  ];
  expect(await mask({ labels, record, commands })).toMatchObject({
    record,
    commands: [expect.stringContaining("cat key\ncp key /tmp/copy"), expect.stringContaining(";cat key")],
  });
});
