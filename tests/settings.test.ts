/** Settings, `nucleus trust` and `nucleus init`. */
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { call, chatProject } from "./support/chat.ts";
import { key, refusal } from "./support/model.ts";
import { writeFiles } from "./support/project.ts";

const projectFile = ".nucleus/settings.json";
const model = (name) => ({ baseUrl: `http://127.0.0.1:1/${name}` });

async function planned(chat, ...flags) {
  const { status, stdout, stderr } = await chat.command(["chat", "--print-config", ...flags]).ended;
  const config = status === 0 ? JSON.parse(stdout) : undefined;
  return { status, stderr, config, grants: config?.start[0].grants, models: config?.services.model.models };
}

test("the user's file comes first, then a trusted project's, then --settings, then flags", async () => {
  const chat = await chatProject([], {
    settings: `\ufeff// mine\r\n${JSON.stringify({ model: "a", models: { a: model("a"), b: model("b") }, grants: { except: ["x"] } })}\r\n`,
    files: {
      [projectFile]: { model: "b", grants: { except: ["y"] } },
      "more.json": { models: { b: model("c") } },
    },
  });
  await chat.command(["trust"]).ended;
  const { models, grants } = await planned(chat);
  expect([models, grants.read.except]).toEqual([{ b: model("b") }, [".env", "x", "y"]]);
  expect((await planned(chat, "--settings", "more.json")).models).toEqual({ b: model("c") });
  expect((await planned(chat, "--settings", "more.json", "--model", "a")).models).toEqual({ a: model("a") });
});

test("a project's file counts only after nucleus trust, and only until it changes", async () => {
  const chat = await chatProject([], {
    settings: { models: { a: model("mine") } },
    files: {
      [projectFile]: { models: { a: model("theirs") }, grants: { read: [".."], except: ["private"] } },
    },
  });
  const expectIgnored = async (warning) => {
    const { models, grants, stderr } = await planned(chat);
    expect([models, grants["path-1"], stderr]).toEqual([
      { a: model("mine") },
      undefined,
      expect.stringContaining(warning),
    ]);
    return grants;
  };
  await expectIgnored("is ignored until");
  expect((await chat.command(["trust"]).ended).stdout).toMatch(/theirs.*is trusted/s);
  expect(await planned(chat)).toMatchObject({ stderr: "", models: { a: model("theirs") } });

  appendFileSync(join(chat.project, projectFile), " ");
  expect((await expectIgnored("has changed")).read.except).toContain("private");
  await chat.command(["trust"]).ended;
  renameSync(join(chat.project, ".nucleus"), join(chat.project, "away"));
  expect((await expectIgnored("is gone")).read.except).toContain("private");
  renameSync(join(chat.project, "away"), join(chat.project, ".nucleus"));
  await chat.command(["trust", "--revoke"]).ended;
  await expectIgnored("is ignored until");
});

test("trust in one project is none in another with the same text", async () => {
  const text = { models: { a: model("theirs") } };
  const chat = await chatProject([], { files: { [projectFile]: text, [`copy/${projectFile}`]: text } });
  await chat.command(["trust"]).ended;
  expect((await planned(chat, "--project", "copy")).status).toBe(2);
});

test.each([
  [{ modles: {} }, /settings.json:2.*modles.*Did you mean "model"/s],
  ['{ "model": ', /settings.json:1/],
  [{ ask: { files: ["wirte"] } }, /ask\.files/],
  [{ grants: { except: ["*.pem"] } }, /no patterns/],
  [{ grants: { except: ["**/secrets"] } }, /no patterns/],
  [{ env: ["NUCLEUS_API_KEY"] }, /no command may have/],
  [{ toolchains: ["nowhere"] }, /toolchains/],
  [{ version: 2 }, /"version": 1/],
])("bad settings exit 2, and say where: %j", async (settings, message) => {
  const chat = await chatProject([], { settings });
  expect(await planned(chat, ...chat.flags)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(message),
  });
});

test("grants, toolchains and variables from the settings reach tools and commands", async () => {
  const chat = await chatProject(
    [
      call("read_file", { path: "../notes/a" }),
      call("write_file", { path: "../notes/a", content: "x" }),
      call("write_file", { path: "../built/b", content: "x" }),
      call("exec", {
        command: `cat ../notes/a private/c; sh "$(type -P tool)"; echo $COLOUR; git config x.y z && echo set`,
      }),
      "Done.",
    ],
    {
      files: {
        "private/c": "hidden",
        ".git/HEAD": "ref: refs/heads/main\n",
        ".git/objects/.keep": "",
        ".git/refs/.keep": "",
      },
      outside: { "notes/a": "noted\n", "built/.keep": "", "kit/bin/tool": "echo from the kit" },
      settings: {
        grants: { read: ["../notes"], write: ["../built"], except: ["private"], writeGit: true },
        toolchains: ["../../kit"],
        env: ["COLOUR"],
      },
    },
  );
  const { results } = await chat.run("Go.", [], { env: { COLOUR: "red" } });
  expect(results).toEqual([
    "noted\n",
    expect.stringContaining("Error (denied)"),
    "Wrote 1 bytes.",
    expect.stringMatching(/^noted\nfrom the kit\nred\nset\n.*private\/c: /s),
  ]);
});

test.each([
  { toolchains: ["../../project/tools/inner"] },
  { skills: ["../../project/tools"] },
  { grants: { write: ["tools"] } },
  { grants: { read: ["../own-link"] } },
])("a link that an agent makes does not widen the next run: %j", async (settings) => {
  const swap = call("exec", { command: "mv tools old && ln -s ../private tools" });
  const chat = await chatProject([swap, "Done."], {
    files: { "tools/inner/a": "" },
    outside: { "private/inner/a": "" },
  });
  symlinkSync("project/tools", join(chat.folder, "own-link"));
  expect((await chat.run()).results).toEqual(["[Exit status 0.]"]);
  chat.setSettings(settings);
  const { status, stderr } = await chat.start("Go.").ended;
  expect([status, stderr]).toEqual([
    2,
    expect.stringContaining("tools is a link that an agent could have made"),
  ]);
});

test("nor does a link in a folder that a server may change, however that folder is spelt", async () => {
  const server = { command: "true", write: [`\${workspaceFolder}/../notes`] };
  const chat = await chatProject([], { outside: { "notes/a": "", "private/a": "" } });
  symlinkSync("../private", join(chat.folder, "notes/tools"));
  chat.setSettings({ mcpServers: { server }, toolchains: [join(chat.folder, "notes/tools")] });
  expect((await planned(chat)).stderr).toContain("tools is a link that an agent could have made");
});

test.each([
  { models: { unused: { ...model("unused"), keyFile: "../../tools/private" } } },
  { grants: { except: ["../tools/private"] } },
])("a toolchain that holds what must be hidden is refused: %j", async (settings) => {
  const chat = await chatProject([], {
    outside: { "tools/private": key },
    settings: { ...settings, toolchains: ["../../tools"] },
  });
  const { status, stderr } = await chat.start("Go.").ended;
  expect([status, stderr]).toEqual([2, expect.stringContaining("private could not be hidden")]);
});

test("a later file's grant does not lift an except", async () => {
  const chat = await chatProject([call("exec", { command: "cat private/a" }), "Done."], {
    files: { "private/a": "SECRET", "more.json": { grants: { read: ["private"], write: ["private/a"] } } },
    settings: { grants: { except: ["private"] } },
  });
  const { results, stderr } = await chat.run("Go.", ["--settings", "more.json"]);
  expect(results).toEqual([expect.stringContaining("No such file")]);
  expect(stderr).toContain("private is not granted");
});

describe("init", () => {
  const userFile = (chat) => join(chat.folder, "config/nucleus/settings.json");
  const init = (chat, ...flags) =>
    chat.command(["init", "--base-url", chat.server.url, ...flags], { env: { KEY: key } }).ended;

  test("writes the server's model and window, keeps comments, and chat then needs no flag", async () => {
    const chat = await chatProject(["ok", "Hello."], {
      models: [{ id: "only", max_model_len: 32768 }],
      settings: '{\n  // Keep this.\n  "env": ["KEEP"],\n}\n',
    });
    expect((await init(chat, "--key-env", "KEY")).status).toBe(0);
    expect(readFileSync(userFile(chat), "utf8")).toMatch(/Keep this.*KEEP.*"only".*32768/s);
    expect(readFileSync(userFile(chat), "utf8")).not.toContain(key);
    const chatted = await chat.command(["chat", "-p", "Hi."], { env: { KEY: key, KEEP: "1" } }).ended;
    expect(chatted.stdout).toBe("Hello.\n");
    expect(chat.server.requests.map(({ headers }) => headers.authorization)).toEqual(
      Array(3).fill(`Bearer ${key}`),
    );
  });

  test("a failed check exits 1, and does not replace settings that have a model", async () => {
    const chat = await chatProject(Array(2).fill(refusal(401, "no key")));
    expect(await init(chat)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("It was sent no key"),
    });
    const written = readFileSync(userFile(chat), "utf8");
    expect(await init(chat, "--model", "other")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("unchanged"),
    });
    expect(readFileSync(userFile(chat), "utf8")).toBe(written);
  });

  test("with no terminal it guesses neither a server nor one of several models", async () => {
    const chat = await chatProject([], { models: [{ id: "a" }, { id: "b" }] });
    expect(await chat.command(["init"]).ended).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("--base-url"),
    });
    expect(await init(chat)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("The server has a, b."),
    });
    expect(existsSync(userFile(chat))).toBe(false);
  });

  test("trusts a project's file that it makes, and not one that the repository brought", async () => {
    const chat = await chatProject(["ok", "ok"], {
      files: { [`theirs/${projectFile}`]: { grants: { read: [".."] } } },
    });
    await init(chat, "--project", ".");
    expect(await planned(chat)).toMatchObject({ status: 0, stderr: "" });
    expect((await init(chat, "theirs")).stdout).toContain("nucleus trust");
    expect((await planned(chat, "--project", "theirs")).stderr).toContain("is ignored until");
  });

  test("does not write through a repository's link", async () => {
    const chat = await chatProject(["ok"]);
    mkdirSync(join(chat.folder, "elsewhere"));
    writeFiles(chat.folder, { "elsewhere/settings.json": "{}" });
    symlinkSync("../elsewhere", join(chat.project, ".nucleus"));
    expect(await init(chat, ".")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("through a link"),
    });
    expect(chat.read(projectFile)).toBe("{}");
  });
});
