import { once } from "node:events";
import { createServer } from "node:net";
import { sha256 } from "../kernel/audit/payload.ts";
import { errnoOf } from "../sdk/errors.ts";
import { SetupError } from "./errors.ts";

/** An abstract socket: the system frees it however its holder dies, and it leaves no file. Gives its release. */
export async function lock(path: string, ifTaken: string): Promise<() => void> {
  const server = createServer((socket) => socket.destroy()).unref();
  try {
    await once(server.listen(`\0nucleus-${sha256(path)}`), "listening");
  } catch (error) {
    throw errnoOf(error) === "EADDRINUSE" ? new SetupError(ifTaken) : error;
  }
  return () => void server.close();
}
