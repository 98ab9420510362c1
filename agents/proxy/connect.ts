/** CONNECT: a tunnel to a host and port. */
import type { Buffer } from "node:buffer";
import type { Socket } from "node:net";
import { pipeline } from "node:stream";
import { NucleusError } from "../../sdk/errors.ts";
import { carry, type Network } from "./call.ts";
import { dialOwn } from "./loopback.ts";
import { refusalOf } from "./refusal.ts";

const established = "HTTP/1.1 200 Connection established\r\n\r\n";

function urlOf(authority: string): URL {
  const port = /^[^/?#@\\]+:(\d+)$/.exec(authority)?.[1];
  const url = port && URL.parse(`${Number(port) === 80 ? "http" : "https"}://${authority}`);
  if (!url) throw new NucleusError("invalid", "CONNECT takes HOST:PORT");
  return url;
}

export async function answerConnect(network: Network, authority: string, client: Socket, early: Buffer) {
  client.on("error", () => {});
  if (early.length > 0) client.unshift(early);
  let open = false;
  let target: string | undefined;
  function onHead(): void {
    open = true;
    client.write(established);
  }

  try {
    const url = urlOf(authority);
    const own = await dialOwn(url);
    if (own) {
      onHead();
      pipeline(client, own, () => {});
      pipeline(own, client, () => {});
      return;
    }
    const route = network.router.tunnel(url);
    target = route.target;
    await carry(network, { op: "connect", route, args: {}, from: client, to: client, onHead });
    client.end();
  } catch (error) {
    // A reset, so that a tunnel that was cut cannot pass for one that ended.
    if (open) return void (client.destroyed || client.resetAndDestroy());
    const { status, reason, headers, body } = refusalOf(error, target);
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    client.resume().end(`HTTP/1.1 ${status} ${reason}\r\n${lines.join("")}\r\n${body}`);
  }
}
