/** glob, grep, ast and git, as a model calls them. */
import { appendFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { commitAll, git } from "./support/chat.ts";
import { succeed, writeFiles } from "./support/project.ts";
import { failure, having, tryTools } from "./support/tools.ts";

const glob = (pattern, more) => ["glob", { pattern, ...more }];
const grep = (pattern, more) => ["grep", { pattern, ...more }];
const ast = (pattern, more) => ["ast", { pattern, ...more }];
const ofGit = (command, more) => ["git", { command, ...more }];
const nothing = "(Nothing.)";
const everyCommand = (more) =>
  Object.fromEntries(["status", "diff", "log", "show"].map((command) => [command, ofGit(command, more)]));

test("glob and grep find what git does not ignore, and say when there is more", async () => {
  const { said } = await tryTools(
    ({ project }) => ({
      byName: glob("*.ts"),
      deep: glob("src/**/*.ts"),
      fromPath: glob("deep/*.ts", { path: "src" }),
      absolute: glob(`${project}/src/*.ts`),
      folder: glob("src/**"),
      noFolder: glob("nowhere/**"),
      hidden: glob("*.yml"),
      plain: grep("needle"),
      anyCase: grep("needle", { ignore_case: true, glob: "*.ts" }),
      around: grep("two", { path: "crlf.txt", context: 1 }),
      lineEnd: grep("two$"),
      all: grep("hay", { path: "hay.txt", limit: 3 }),
      some: grep("hay", { path: "hay.txt", limit: 2 }),
      minified: grep("min", { path: "min.js" }),
      broken: grep("("),
      noPath: grep("x", { path: "nowhere" }),
      dashes: grep("--files"),
      dashPath: grep("flag", { path: "--pre=sh" }),
    }),
    {
      files: {
        ".gitignore": "build/\n",
        ".github/ci.yml": "",
        "build/out.ts": "needle\n",
        "src/a.ts": "needle\n",
        "src/deep/b.ts": "NEEDLE\n",
        "crlf.txt": "one\r\ntwo\r\nthree\r\n",
        "hay.txt": "hay\nhay\nhay\n",
        "min.js": `min${"😀".repeat(50_000)}\n`,
        "--pre=sh": "a flag: --files\n",
      },
    },
  );
  const both = "src/a.ts\nsrc/deep/b.ts";
  expect(said).toMatchObject({
    byName: both,
    deep: both,
    fromPath: "src/deep/b.ts",
    absolute: "src/a.ts",
    folder: both,
    noFolder: nothing,
    hidden: ".github/ci.yml",
    plain: "src/a.ts:1:needle",
    anyCase: "src/a.ts:1:needle\nsrc/deep/b.ts:1:NEEDLE",
    around: "crlf.txt-1-one\ncrlf.txt:2:two\ncrlf.txt-3-three",
    lineEnd: "crlf.txt:2:two",
    all: "hay.txt:1:hay\nhay.txt:2:hay\nhay.txt:3:hay",
    some: "hay.txt:1:hay\nhay.txt:2:hay\n[There is more. Narrow the search, or raise limit.]",
    broken: failure("failed", "unclosed group"),
    noPath: failure("not_found", "nowhere"),
    dashes: "--pre=sh:1:a flag: --files",
    dashPath: "--pre=sh:1:a flag: --files",
  });
  expect(said.minified.length).toBeLessThan(1000);
});

test("ast outlines and matches Python, TypeScript and JavaScript, whatever the repository's own config says", async () => {
  const { said } = await tryTools(
    {
      python: ["ast", { path: "a.py" }],
      typescript: ["ast", { path: "b.ts" }],
      javascript: ["ast", { path: "c.js" }],
      everywhere: ast("log($A)"),
      oneLanguage: ast("log($A)", { language: "python" }),
      suggested: ast("def $F($$$): $$$", { path: "a.py" }),
      unparsed: ast("def (", { language: "python" }),
      dashes: ast("--rewrite=x"),
      ignoreFile: grep("absent"),
    },
    {
      files: {
        "a.py": "class Shape:\n    def area(self):\n        log(1)\n# log(2)\n",
        "b.ts": "export interface Point { x: number }\nexport function move(p: Point) {\n  log(p);\n}\n",
        "c.js": 'function greet() {\n  log("hi");\n  log(1, 2);\n}\n',
        "sgconfig.yml": "customLanguages:\n  own:\n    libraryPath: own.so\n    extensions: [py]\n",
        "own.so": "not a library",
        ".ignore": "[unclosed\n{a\n",
        ".ripgreprc": "--pre=false\n",
      },
    },
  );
  expect(said.python).toMatch(/1: class Shape.*2: +def area/s);
  expect(said.typescript).toMatch(/1: .*interface Point.*2: .*function move/s);
  expect(said.javascript).toContain("1: function greet");
  expect(said.everywhere.split("\n").sort()).toEqual([
    "a.py:3:        log(1)",
    "b.ts:3:  log(p);",
    'c.js:2:  log("hi");',
  ]);
  expect(said).toMatchObject({
    oneLanguage: "a.py:3:        log(1)",
    suggested: having("def area"),
    unparsed: having("one whole expression or statement"),
    dashes: having("(Nothing."),
    ignoreFile: nothing,
  });
});

test("no search shows an except, by content or by name, and naming one is refused", async () => {
  const { said, find } = await tryTools(
    {
      all: glob("**"),
      named: glob(".env"),
      inside: glob("private/**"),
      text: grep("SECRET"),
      textByGlob: grep("SECRET", { glob: "{.env,private/*}" }),
      throughLink: grep("SECRET", { path: "self" }),
      outline: ["ast", {}],
      shape: ast("key = $A"),
      file: grep("SECRET", { path: ".env" }),
      folder: ["ast", { path: "private" }],
      link: grep("SECRET", { path: "out" }),
      outside: glob("*", { path: ".." }),
      granted: grep("shared", { path: "../library" }),
    },
    {
      files: {
        ".env": "SECRET",
        ".ignore": "!.env\n!private\n",
        "a.py": "def shown(): pass\n",
        "odd [1].py": "key = 'SECRET'\n",
        "private/b.py": "key = 'SECRET'\n",
      },
      outside: { "elsewhere/c.py": "key = 'SECRET'\n", "library/d.txt": "shared\n" },
      settings: { grants: { except: ["private", "odd [1].py"], read: ["../library"] } },
      prepare({ project }) {
        symlinkSync("../elsewhere", join(project, "out"));
        symlinkSync(".", join(project, "self"));
      },
    },
  );
  expect(said).toEqual({
    all: ".ignore\na.py",
    ...{ named: nothing, inside: nothing, text: nothing, textByGlob: nothing, throughLink: nothing },
    outline: "a.py\n1: def shown(): pass",
    shape: having("(Nothing."),
    file: failure("denied", '"read .env"'),
    folder: failure("denied", '"read private"'),
    link: failure("denied"),
    outside: expect.stringMatching(/^\S+\/library\/d.txt$/),
    granted: expect.stringMatching(/^\/.*\/library\/d.txt:1:shared$/),
  });
  expect(find("call", { decision: "deny", target: ".env" })).toHaveLength(1);
});

test("a search is bound by the scope of the loan, and by that of the search handle too", async () => {
  const { value } = await succeed({
    files: { "data/a/x.py": "hit = 1\n", "data/b/x.py": "hit = 2\n", "data/c/x.py": "hit = 3\n" },
    services: { search: { use: "search" } },
    grants: {
      files: { service: "fs", ops: ["read", "list", "stat"], scope: ["a", "b"] },
      search: { service: "search", ops: ["grep", "glob", "ast"] },
      narrow: { service: "search", ops: ["grep"], except: ["b"] },
    },
    main: async ({ handles: { files, search, narrow } }) => {
      const lend = { files };
      const paths = async (handle, op, pattern) =>
        (await handle.call(op, ".", { pattern }, { lend })).lines.map((line) => line.slice(0, 6)).sort();
      return [
        await paths(search, "grep", "hit"),
        await paths(search, "glob", "*.py"),
        await paths(search, "ast", "hit = $A"),
        await paths(narrow, "grep", "hit"),
        await codeOf(search.call("grep", "c", { pattern: "hit" }, { lend })),
        await codeOf(search.call("grep", ".", { pattern: "hit" })),
      ];
    },
  });
  expect(value).toEqual([...Array(3).fill(["a/x.py", "b/x.py"]), ["a/x.py"], "denied", "invalid"]);
});

describe("git", () => {
  test("gives status, diff, log, show and blame", async () => {
    const { said } = await tryTools(
      {
        ...everyCommand(),
        staged: ofGit("diff", { staged: true }),
        range: ofGit("diff", { revision: "HEAD~1..HEAD" }),
        ofFile: ofGit("log", { path: "src/é.txt" }),
        earlier: ofGit("show", { revision: "HEAD~1", path: "a.txt" }),
        gone: ofGit("show", { revision: "HEAD~1", path: "old/gone.txt" }),
        blame: ofGit("blame", { path: "a.txt", line: 2 }),
        blameAll: ofGit("blame"),
        unknown: ofGit("log", { revision: "nowhere" }),
        option: ofGit("diff", { revision: "--output=x" }),
        commit: ofGit("commit"),
        nested: ofGit("log", { path: "vendor" }),
      },
      {
        files: { "a.txt": "one\n", "src/é.txt": "same\n", "old/gone.txt": "was here\n" },
        prepare({ project }) {
          commitAll(project, "First");
          rmSync(join(project, "old"), { recursive: true });
          writeFiles(project, { "a.txt": "one\ntwo\n" });
          commitAll(project, "Second");
          writeFiles(project, { "a.txt": "one\ntwo\nthree\n", "src/é.txt": "staged\n", "vendor/v": "" });
          git(project, "add", "src");
          commitAll(join(project, "vendor"), "Vendored");
        },
      },
    );
    expect(said).toMatchObject({
      status: expect.stringMatching(/^## \w+\n M a.txt\nM {2}src\/é.txt\n\?\? vendor\/$/),
      diff: expect.stringMatching(/ two\n\+three$/),
      log: expect.stringMatching(/^\w+ \S+ Test: Second\n\w+ \S+ Test: First$/),
      show: expect.stringMatching(/Second.*\+two.*-was here/s),
      staged: expect.stringMatching(/-same\n\+staged$/),
      range: having("+two"),
      ofFile: expect.stringMatching(/^[^\n]*First$/),
      earlier: "one",
      gone: "was here",
      blame: expect.stringMatching(/^\w+\t\( *Test.*2\)two\n0+\t.*3\)three$/),
      blameAll: failure("invalid", "needs the path of a file"),
      unknown: failure("failed", "'nowhere'"),
      option: failure("invalid", "name a commit"),
      commit: failure("invalid", '"blame"'),
      nested: expect.stringMatching(/^[^\n]*Vendored$/),
    });
  });

  test("shows no except from the history, by any name", async () => {
    const { said } = await tryTools(
      ({ project }) => ({
        ...everyCommand(),
        first: ofGit("show", { revision: "HEAD~1" }),
        range: ofGit("diff", { revision: "HEAD~1..HEAD" }),
        folder: ofGit("show", { revision: "HEAD~1", path: "conf" }),
        file: ofGit("show", { revision: "HEAD", path: ".env" }),
        blame: ofGit("blame", { path: "conf/.env" }),
        colon: ofGit("show", { revision: "HEAD:.env" }),
        blob: ofGit("show", { revision: git(project, "rev-parse", "HEAD:.env").trim() }),
        tree: ofGit("diff", { revision: git(project, "rev-parse", "HEAD:conf").trim() }),
        magic: ofGit("show", { path: ":(top).env" }),
        inGit: ofGit("show", { path: ".git" }),
        link: ofGit("show", { revision: "HEAD~1", path: "self" }),
      }),
      {
        files: { ".env": "SECRET-1\n", "conf/.env": "SECRET-2\n", "conf/open": "open\n", a: "1\n" },
        prepare({ project }) {
          commitAll(project);
          writeFiles(project, { ".env": "SECRET-3\n", a: "2\n" });
          commitAll(project, "Second");
          symlinkSync(".", join(project, "self"));
        },
      },
    );
    expect(JSON.stringify(said)).not.toContain("SECRET");
    expect([said.status, said.show, said.first, said.range].join()).not.toContain(".env");
    expect(said).toMatchObject({
      ...{ diff: nothing, show: having("+2"), first: having("+open"), folder: having("+open") },
      ...{ file: failure("denied"), blame: failure("denied"), colon: failure("invalid") },
      ...{ blob: failure("failed"), tree: failure("failed"), inGit: failure("invalid") },
    });
  });

  test("runs nothing that the repository's settings and attributes name", async () => {
    const { said } = await tryTools(
      { ...everyCommand(), blame: ofGit("blame", { path: "a.txt" }) },
      {
        files: { "a.txt": "one\n", "b.md": "one\n", "module/c.txt": "one\n" },
        prepare({ project }) {
          commitAll(join(project, "module"));
          commitAll(project);
          for (const folder of [project, join(project, "module")]) {
            const filter = folder === project ? "a=b" : "inner";
            writeFiles(folder, { ".git/info/attributes": `*.txt filter=${filter} diff=x\n*.md filter=p\n` });
            writeFiles(folder, {
              ".git/more": `[filter "${filter}"]\nclean = echo RAN\n[filter "p"]\nprocess = false\nrequired\n`,
            });
            appendFileSync(
              join(folder, ".git/config"),
              '[include]\npath = more\n[diff]\nexternal = echo RAN\n[diff "x"]\ntextconv = echo RAN\n[format]\npretty = RAN %GG\n[core]\npager = echo RAN\n',
            );
          }
          writeFiles(project, { "a.txt": "two\n", "b.md": "two\n", "module/c.txt": "two\n" });
        },
      },
    );
    expect(JSON.stringify(said)).not.toMatch(/RAN|Error|dirty/);
    expect(said.diff.match(/^\+two$/gm)).toHaveLength(2);
    expect(said.blame).toMatch(/\)two$/);
  });

  test("says so when no repository is in reach", async () => {
    const { said } = await tryTools(
      { ...everyCommand(), staged: ofGit("diff", { staged: true }) },
      { files: { a: "" }, prepare: ({ project }) => commitAll(join(project, "..")) },
    );
    expect(Object.values(said)).toEqual(Array(5).fill(failure("not_found", "the person can grant")));
  });

  test("in a folder of a repository, once its .git is granted, shows that folder alone", async () => {
    const { said } = await tryTools(
      { ...everyCommand(), above: ofGit("show", { path: ".." }), inGit: ofGit("show", { path: "../.git" }) },
      {
        files: { a: "one\n", ".env": "SECRET\n" },
        outside: { sibling: "SECRET\n" },
        settings: { grants: { read: ["../.git"] } },
        prepare({ folder, project }) {
          commitAll(folder);
          writeFiles(project, { a: "two\n" });
        },
      },
    );
    expect(JSON.stringify(said)).not.toMatch(/SECRET|sibling/);
    expect(said).toMatchObject({
      ...{ diff: having("+two"), show: having("+one"), log: having("First") },
      ...{ above: failure("denied"), inGit: failure("invalid") },
    });
    expect(said.status).toMatch(/\n M project\/a$/);
  });

  test("works in a linked worktree, once the main checkout's .git is granted", async () => {
    const { said } = await tryTools(everyCommand(), {
      files: { a: "one\n", ".env": "SECRET\n" },
      settings: { grants: { read: ["../main/.git"] } },
      prepare({ folder, project }) {
        commitAll(project);
        renameSync(project, join(folder, "main"));
        git(join(folder, "main"), "worktree", "add", "-b", "topic", project);
        writeFiles(project, { a: "two\n" });
      },
    });
    expect(JSON.stringify(said)).not.toContain("SECRET");
    expect(said).toMatchObject({ status: "## topic\n M a", diff: having("+two"), show: having("+one") });
  });
});
