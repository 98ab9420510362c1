import { SetupError } from "../runtime/errors.ts";
import { decoded, notUtf8, plainLines } from "../sdk/saved.ts";
import { say } from "./text.ts";

/** All of standard input, as text. `what` is what a person at a terminal is asked to type. */
export async function readInput(what: string, mostBytes: number, advice: string): Promise<string> {
  if (process.stdin.isTTY) say(`type the ${what}, and end it with Ctrl-D`);
  const pieces: Buffer[] = [];
  let bytes = 0;
  for await (const piece of process.stdin) {
    bytes += piece.length;
    if (bytes > mostBytes) throw new SetupError(`standard input is over ${mostBytes} bytes. ${advice}`);
    pieces.push(piece);
  }
  const text = decoded(Buffer.concat(pieces));
  if (text === undefined) throw new SetupError(`standard input is ${notUtf8}.`);
  return plainLines(text).trim();
}
