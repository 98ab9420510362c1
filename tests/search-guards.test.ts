/** What a search may not see or run, whatever links and a repository's settings say. */
import { appendFileSync, chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commitAll, git } from "./support/chat.ts";
import { fileOps, project, writeFiles } from "./support/project.ts";

/** Makes each call `[handle, op, target, args]`, lending a handle that may change all of `data` but `except`. */
async function searches(calls, { files, except, grants, prepare }) {
  const { folder, run } = project({
    services: { search: { use: "search" } },
    grants: {
      files: { service: "fs", ops: fileOps, except },
      search: { service: "search", ops: ["git", "grep"] },
      ...grants,
    },
    args: calls,
    main: async ({ handles, args }) => {
      const said = {};
      for (const [label, [handle, op, target, input]] of Object.entries(args))
        said[label] = await handles[handle].call(op, target, input, { lend: { files: handles.files } }).then(
          ({ lines, truncated }) => (truncated ? "truncated" : lines.join("\n")),
          ({ code, message }) => `${code}: ${message}`,
        );
      return said;
    },
  });
  const data = join(folder, "data");
  writeFiles(data, files);
  prepare(data);
  return run();
}

const ofGit = (command, target = ".", revision = undefined) => [
  "search",
  "git",
  target,
  { command, revision },
];

test("a link leads out of neither the scope nor the except of the search handle, and no mount is writable", async () => {
  const through = (handle) => [handle, "grep", "a/link", { pattern: "hit" }];
  const { value, find } = await searches(
    { whole: through("search"), scoped: through("scoped"), carved: through("carved") },
    {
      files: { "a/keep": "", "b/x": "hit\n" },
      grants: {
        scoped: { service: "search", ops: ["grep"], scope: ["a"] },
        carved: { service: "search", ops: ["grep"], except: ["b"] },
      },
      prepare: (data) => symlinkSync("../b", join(data, "a/link")),
    },
  );
  expect(value).toEqual({ whole: "a/link/x:1:hit", scoped: expect.stringMatching(/^failed/), carved: "" });
  const mounts = find("call", { op: "exec" }).flatMap(({ mounts }) => mounts);
  expect(new Set(mounts.map(({ access }) => access))).toEqual(new Set(["read", "none"]));
});

test("git shows no except by an earlier name, through a submodule or from a bare copy", async () => {
  const common = "the same line\n".repeat(20);
  const { value } = await searches(
    {
      log: ofGit("log", "open/moved"),
      blame: ofGit("blame", "open/moved"),
      submodule: ofGit("show"),
      bare: ofGit("show", "copy", "HEAD~1"),
    },
    {
      files: { "module/key": "old\n" },
      except: ["private", "module/key"],
      prepare(data) {
        commitAll(join(data, "module"));
        commitAll(data);
        writeFiles(data, { private: `${common}SECRET\n` });
        commitAll(data, "Second");
        git(data, "rm", "private");
        writeFiles(data, { "open/moved": common, "module/key": "SECRET\n" });
        commitAll(join(data, "module"), "Second");
        commitAll(data, "Third");
        git(data, "clone", "--bare", ".", "copy");
        appendFileSync(join(data, ".git/config"), "[log]\nfollow\n[diff]\nsubmodule = diff\n");
      },
    },
  );
  expect(JSON.stringify(value)).not.toMatch(/SECRET|private/);
  expect(value.log).toMatch(/^[^\n]*Third$/);
  for (const name of ["blame", "submodule"]) expect(value[name], name).toContain("the same line");
});

test("git runs no monitor or signature checker, refuses a filter that it cannot name, and cuts a long line", async () => {
  const { value } = await searches(
    {
      status: ofGit("status"),
      log: ofGit("log"),
      odd: ofGit("diff", "odd"),
      long: ofGit("show", "long", "HEAD"),
    },
    {
      files: { long: "x".repeat(600_000), "odd/a": "" },
      prepare(data) {
        commitAll(join(data, "odd"));
        commitAll(data);
        const signature = "\ngpgsig -----BEGIN PGP SIGNATURE-----\n -----END PGP SIGNATURE-----\n\n";
        writeFiles(data, {
          ".git/signed": git(data, "cat-file", "commit", "HEAD").replace("\n\n", signature),
          ".git/tell": "#!/bin/sh\necho RAN >/proc/$PPID/fd/1\n",
        });
        git(data, "update-ref", "HEAD", git(data, "hash-object", "-wt", "commit", ".git/signed").trim());
        const tell = join(data, ".git/tell");
        chmodSync(tell, 0o755);
        const settings = `[core]\nfsmonitor = ${tell}\n[log]\nshowSignature\n[gpg]\nprogram = ${tell}\n`;
        appendFileSync(join(data, ".git/config"), settings);
        appendFileSync(join(data, "odd/.git/config"), '[filter "\xff"]\nclean = cat\n', "latin1");
      },
    },
  );
  expect(value).toEqual({
    status: expect.stringMatching(/^## \w+$/),
    log: expect.stringMatching(/^\w+ \S+ Test: First$/),
    odd: expect.stringContaining("filters that cannot be turned off"),
    long: "truncated",
  });
});
