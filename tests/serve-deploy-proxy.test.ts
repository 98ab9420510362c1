/** deploy/nginx.conf and deploy/server.json, with the real nginx on loopback. */

import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:http2";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../scripts/free-port.ts";
import { prerequisite, replaced, shipped } from "./support/deploy.ts";
import { authority } from "./support/net.ts";
import { eventually, launch, temporaryFolder, writeFiles } from "./support/project.ts";
import { hosted } from "./support/server.ts";

const name = "nucleus.example.org";
const clientAddress = "127.0.0.2";
const uploadBytes = 24 << 20;
const digestOf = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** Gives a browser's connection to it. Only the addresses and the certificate's files differ from the example. */
async function proxyTo(url) {
  const [folder, port, { tls }] = [temporaryFolder(), await freePort(), authority()];
  const example = replaced(shipped("nginx.conf"), {
    "127.0.0.1:3921": new URL(url).host,
    "listen 443": `listen 127.0.0.1:${port}`,
    "/etc/ssl/nucleus/fullchain.pem": "cert.pem",
    "/etc/ssl/nucleus/privkey.pem": "key.pem",
  });
  const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (use) => `${use}_temp_path ${use};`,
  );
  writeFiles(folder, {
    "cert.pem": tls.cert,
    "key.pem": tls.key,
    "nginx.conf": `daemon off; master_process off; pid pid; error_log stderr; events {}
      http { access_log off; ${scratch.join(" ")}\n${example} }`,
  });
  const nginx = launch(prerequisite("nginx", "nginx"), ["-p", folder, "-c", join(folder, "nginx.conf")]);
  return eventually(async () => {
    const options = { ca: tls.cert, localAddress: clientAddress };
    const session = connect(`https://127.0.0.1:${port}`, options);
    onTestFinished(() => session.destroy());
    await once(session, "connect").catch(() => expect.fail(`nginx does not listen: ${nginx.output.stderr}`));
    return session;
  });
}

test("behind nginx, names are checked, the client is known, and streams and uploads pass as they come", async () => {
  const example = JSON.parse(shipped("server.json"));
  const config = { ...example, limits: { ...example.limits, uploadBytes } };
  const server = await hosted([{ text: "The first words ".repeat(40), hang: true }], { config });
  const session = await proxyTo(server.url);
  const open = (method, path, headers = {}) =>
    session.request({
      ...{ ":method": method, ":path": path, ":authority": name },
      ...{ authorization: `Bearer ${server.operator.token}`, ...headers },
    });
  async function answerTo(stream) {
    const [headers] = await once(stream, "response");
    const bytes = await buffer(stream);
    return { status: headers[":status"], headers, bytes, text: String(bytes.subarray(0, 1 << 16)) };
  }
  const get = (path, headers) => answerTo(open("GET", path, headers));

  const own = await get("/api/v1/me", { origin: `https://${name}`, "x-forwarded-for": "192.0.2.1" });
  expect(own.status, own.text).toBe(200);
  expect(own.headers["strict-transport-security"]).toMatch(/^max-age=/);
  await server.process.shows(`"address":"${clientAddress}"`);
  expect(server.process.output.stderr).not.toContain("192.0.2.1");
  expect((await get("/")).headers["content-security-policy"]).toContain("default-src");
  for (const [headers, refused] of [
    [{ ":authority": "other.example.org" }, "Host"],
    [{ origin: "https://other.example.org" }, "Origin"],
    [{ origin: `http://${name}` }, "Origin"],
  ])
    expect(await get("/api/v1/me", headers)).toMatchObject({
      status: 403,
      text: expect.stringContaining(refused),
    });

  const monitor = { authorization: `Bearer ${server.as("prometheus", "monitor").token}` };
  await server.operator.post("/projects", { name: "work" });
  const [path, content] = ["/api/v1/projects/work/file?path=large.bin", randomBytes(uploadBytes)];
  const upload = open("PUT", path, { "content-length": uploadBytes });
  upload.write(content.subarray(0, 1 << 20));
  await eventually(async () =>
    expect((await get("/metrics", monitor)).text).toContain("\nnucleus_streams_open 1"),
  );
  expect((await answerTo(upload.end(content.subarray(1 << 20)))).status).toBeLessThan(300);
  expect(digestOf((await get(path)).bytes)).toBe(digestOf(content));

  const tooLarge = open("PUT", path, { "content-length": uploadBytes + 1 });
  tooLarge.write("x");
  const [refusal] = await once(tooLarge, "response");
  expect(refusal).toMatchObject({ ":status": 413, "content-type": expect.stringContaining("json") });
  tooLarge.close();

  // The model never ends its reply, so these events can only come while the stream is open.
  const { id } = await server.operator.post("/conversations", { project: "work", prompt: "Begin." });
  let streamed = "";
  open("GET", `/api/v1/conversations/${id}/events`).on("data", (piece) => {
    streamed += piece;
  });
  await eventually(() => expect(streamed).toContain("The first words"));
});
