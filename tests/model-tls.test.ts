import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createServer } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { chatProject } from "./support/chat.ts";

test("a server with a private certificate gets no key until NODE_EXTRA_CA_CERTS names its authority", async () => {
  const chat = await chatProject(["Hello."]);
  const [key, cert] = [join(chat.folder, "key.pem"), join(chat.folder, "my authority.pem")];
  const request =
    "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "pipe" });
  const front = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (client) => {
    const behind = connect(Number(new URL(chat.server.url).port), "127.0.0.1");
    for (const socket of [client, behind]) socket.on("error", () => {});
    client.pipe(behind).pipe(client);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void front.close());
  await once(front, "listening");
  const ask = (NODE_EXTRA_CA_CERTS) =>
    chat.run("Go.", ["--base-url", `https://localhost:${front.address().port}/v1`], {
      env: { NUCLEUS_API_KEY: "sk-private", NODE_EXTRA_CA_CERTS },
    });

  expect((await ask("")).report.error).toContain("certificate is not trusted");
  expect(chat.server.requests).toEqual([]);
  expect((await ask(cert)).report.answer).toBe("Hello.");
  expect(chat.server.requests[0].headers.authorization).toBe("Bearer sk-private");
});
