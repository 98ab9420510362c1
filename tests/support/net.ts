/** Loopback servers for commands to reach, and `nucleus exec` in a folder of its own. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { nucleus, temporaryFolder, writeFiles } from "./project.ts";
import { expectSealed } from "./records.ts";

export const nodeToolchain = ["--toolchain", dirname(dirname(process.execPath))];

/** `sockets` are those that are open now. */
export async function listen(server) {
  const sockets = new Set();
  let connections = 0;
  server.on("connection", (socket) => {
    connections++;
    sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  const { port } = server.address();
  return { port, host: `127.0.0.1:${port}`, sockets, connections: () => connections };
}

/** By default it answers with the request's method, path and body. With `tls` it serves https. */
export async function site(answer, tls) {
  const requests = [];
  async function handle(request, response) {
    const body = Buffer.concat(await request.toArray().catch(() => []));
    requests.push({ url: request.url, headers: request.headers, body });
    if (answer) answer(request, response, body);
    else response.end(`${request.method} ${request.url} ${body}`.trim().concat("\n"));
  }
  const server = await listen(tls ? createSecureServer(tls, handle) : createServer(handle));
  return { ...server, requests, url: `${tls ? "https" : "http"}://${server.host}` };
}

/** `env` names a file that holds both the certificate and its key. */
export function authority() {
  const folder = temporaryFolder();
  const request = `req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1,DNS:localhost -keyout key -out cert`;
  execFileSync("openssl", request.split(" "), { cwd: folder, stdio: "pipe" });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(folder, name), "utf8"));
  writeFiles(folder, { "both.pem": key + cert });
  return { tls: { key, cert }, env: { NODE_EXTRA_CA_CERTS: join(folder, "both.pem") } };
}

/** The command works in the folder `work`, which holds `files`. */
export function workplace(files = {}) {
  const folder = temporaryFolder();
  const work = join(folder, "work");
  mkdirSync(work);
  writeFiles(work, files);
  const start = (flags, script, options) =>
    nucleus(
      folder,
      ["exec", "--out", "out", "--write", "work", ...flags, "--", "bash", "-c", `cd work; ${script}`],
      options,
    );
  async function finish(started) {
    const ended = await started.ended;
    const records = expectSealed(join(folder, "out"));
    const calls = records.filter(({ type, service }) => type === "call" && service === "web");
    return { ...ended, records, calls, lines: ended.stdout.trim().split("\n") };
  }
  return { folder, work, start, finish, run: (...args) => finish(start(...args)) };
}
