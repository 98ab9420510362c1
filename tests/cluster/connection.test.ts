import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, inject, onTestFinished, test } from "vitest";
import { freePort } from "../../scripts/free-port.ts";
import { startTemporal } from "../../scripts/temporal-server.ts";
import { batchProject, task } from "../support/batch.ts";
import { clusterFor } from "../support/cluster.ts";
import { prerequisite } from "../support/deploy.ts";
import { eventually, launch, writeFiles } from "../support/project.ts";

/** The development server has neither TLS nor keys, so the real nginx demands both in front of it. */
async function guardedServer(folder) {
  const port = await freePort();
  const openssl = (name, ...args) =>
    execFileSync(
      "openssl",
      [
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-subj",
        `/CN=${name}`,
      ].concat(["-keyout", `${name}.key`, "-out", `${name}.crt`, ...args]),
      { cwd: folder, stdio: "pipe" },
    );
  const issued = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"];
  openssl("ca");
  openssl("server", ...issued, "-addext", "subjectAltName=DNS:temporal.test");
  openssl("client", ...issued);
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path temporary;`,
  );
  writeFiles(folder, {
    "nginx.conf": `daemon off; master_process off; pid nginx.pid; events {}
      http { access_log off; ${temporary.join(" ")} server {
        listen 127.0.0.1:${port} ssl http2;
        ssl_certificate server.crt; ssl_certificate_key server.key;
        ssl_client_certificate ca.crt; ssl_verify_client on;
        if ($http_authorization != "Bearer right-key") { return 401; }
        location / { grpc_pass grpc://${inject("temporal")}; grpc_read_timeout 120s; }
      } }`,
  });
  launch(prerequisite("nginx", "nginx"), ["-p", folder, "-c", "nginx.conf", "-e", "stderr"]);
  await eventually(() => once(connect(port, "127.0.0.1").end(), "connect"));
  return `127.0.0.1:${port}`;
}

test("a worker and a submitter get through with TLS, a client certificate and an API key, and not without", async () => {
  const batch = await batchProject([task("a", { check: "true" })]);
  const { flags, worker, startWorker } = clusterFor(batch, await guardedServer(batch.folder));
  const env = {
    TEMPORAL_API_KEY: "right-key",
    TEMPORAL_TLS_SERVER_NAME: "temporal.test",
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: join(batch.folder, "ca.crt"),
    TEMPORAL_TLS_CLIENT_CERT_PATH: join(batch.folder, "client.crt"),
    TEMPORAL_TLS_CLIENT_KEY_PATH: join(batch.folder, "client.key"),
  };
  await worker("host", { env, args: batch.flags });
  const { summary, results } = await batch.run(flags, { env });
  expect([summary.error, results]).toMatchObject([undefined, [{ status: "passed" }]]);

  for (const [change, words] of [
    [{ TEMPORAL_API_KEY: "wrong-key" }, /401|authenticat/i],
    [{ TEMPORAL_TLS_SERVER_CA_CERT_PATH: "" }, /certificate/i],
  ]) {
    const options = { env: { ...env, ...change } };
    for (const { ended } of [batch.start(flags, options), startWorker("other", options)]) {
      const { status, stderr } = await ended;
      expect([status, stderr]).toEqual([2, expect.stringMatching(words)]);
      expect(stderr).not.toMatch(/(right|wrong)-key/);
    }
  }
});

test("a job ends even though the server is killed, and comes back having forgotten it", async () => {
  const gate = Promise.withResolvers();
  const batch = await batchProject([task("a"), task("b")], {
    script: (_, index) => (index === 0 ? "done" : gate.promise),
  });
  let server = await startTemporal();
  onTestFinished(() => server.stop());
  const { flags, worker } = clusterFor(batch, server.address);
  expect(await batch.refused([...flags, "--namespace", "nowhere"])).toContain("nowhere");
  await worker("host", { args: batch.flags });
  const running = batch.start(flags);
  await eventually(() => expect(batch.prompts()).toHaveLength(2));
  await server.stop();
  await running.shows("Temporal cannot be reached");
  server = await startTemporal(server.port);
  gate.resolve("done");
  const { status, stderr } = await running.ended;
  expect(
    [
      status,
      batch
        .lines()
        .map(({ id }) => id)
        .sort(),
    ],
    stderr,
  ).toEqual([0, ["a", "b"]]);
});
