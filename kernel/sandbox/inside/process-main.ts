/** What a `process` sandbox starts with. The kernel's first line holds the module. */
import { Console } from "node:console";
import { createRequire } from "node:module";
import { Writable } from "node:stream";
import { Script } from "node:vm";
import { type Bundle, createGuest } from "../../../sdk/guest/index.ts";
import { precompiled } from "../warm.ts";
import { connect } from "./socket.ts";

let receive = (line: string): void => {
  const { code, env } = JSON.parse(line) as { code: string; env?: Record<string, string> };
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);

  const port = {
    // What is printed just before an endless loop must still be seen.
    send: (frame: string) => send(frame, frame.startsWith('{"t":"log"')),
    defer: setImmediate,
  };
  const filename = "module.js";
  const bundle: Bundle = (precompiled(code, filename) ?? new Script(code, { filename })).runInThisContext();
  const guest = createGuest(port, bundle, createRequire("/nucleus/"));
  receive = guest.receive;
  process.on("uncaughtException", guest.crash);

  const printed = new Writable({
    decodeStrings: false,
    write(text, _encoding, done) {
      guest.log(String(text).replace(/\n$/, ""));
      done();
    },
  });
  globalThis.console = new Console(printed);
  for (const name of ["stdout", "stderr"]) Object.defineProperty(process, name, { value: printed });
};

const send = connect((line) => receive(line));
