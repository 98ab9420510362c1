/** A command has a loopback of its own, and may be granted ports on the host's. Its own servers come first. */
import { connect, type Socket } from "node:net";
import type { Handle } from "../../sdk/types.ts";
import { hostOf } from "./routes.ts";

const names = ["localhost", "127.0.0.1", "[::1]"];
const isLoopback = (host: string) => names.includes(host) || /^127(\.\d+){3}$/.test(host);
const bare = (host: string) => host.replace(/^\[|\]$/g, "");

/** For NO_PROXY. Unless a grant names the host's loopback, these can mean only the command's own servers. */
export const ownNames = (handles: Handle[]): string[] =>
  handles.some(({ scope }) => scope.map(hostOf).some(isLoopback)) ? [] : names.map(bare);

/** Gives nothing unless the command itself listens there. */
export async function dialOwn({ hostname, port, protocol }: URL): Promise<Socket | undefined> {
  if (!isLoopback(hostname)) return undefined;
  const address = { host: bare(hostname), port: Number(port || (protocol === "http:" ? 80 : 443)) };
  return new Promise((resolve) => {
    const socket = connect({ ...address, allowHalfOpen: true, noDelay: true }, () => resolve(socket));
    socket.on("error", () => resolve(undefined));
  });
}
