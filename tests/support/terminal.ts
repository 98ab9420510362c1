/** A command under a real terminal, which `script` from util-linux provides. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { expect } from "vitest";
import { quoted } from "../../sdk/quote.ts";
import { chatProject, resultsIn } from "./chat.ts";
import { cli, eventually, launch, nodeFlags } from "./project.ts";
import { expectSealed } from "./records.ts";

export async function atTerminal(script, options, flags = [], command = "chat") {
  const chat = await chatProject(script, options);
  const line = [process.execPath, ...nodeFlags, cli, command, ...chat.flags, ...flags].map(quoted).join(" ");
  const { child, output, ended } = launch("script", ["-qec", `exec ${line}`, "/dev/null"], {
    cwd: chat.project,
    env: { ...chat.env, SHELL: "/bin/sh", TERM: "xterm" },
  });
  let seen = 0;
  /** Waits for text that comes after what was last waited for, and gives all up to its end. */
  async function until(text) {
    const fresh = () => stripVTControlCharacters(output.stdout).replaceAll("\r", "").slice(seen);
    await eventually(() => expect(fresh()).toContain(text));
    const passed = fresh().slice(0, fresh().indexOf(text) + text.length);
    seen += passed.length;
    return passed;
  }
  const press = (keys, text) => {
    child.stdin.write(keys);
    return until(text);
  };
  async function exit(keys = "\x04") {
    child.stdin.write(keys);
    expect((await ended).status).toBe(0);
    const [run] = readdirSync(join(chat.state, "runs"));
    return expectSealed(join(chat.state, "runs", run));
  }
  if (command === "chat" && !flags.includes("-p")) await until("/help lists the commands.\n> ");
  const enter = (text, awaited = "tokens: ") => press(`${text}\r`, awaited);
  return { ...chat, output, until, press, enter, exit, results: () => resultsIn(chat.bodies().at(-1)) };
}
