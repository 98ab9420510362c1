/** Requests that `fetch` will not make, to a `hosted()` server. */
import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { eventually } from "./project.ts";

/** The path and the headers go as they are given. */
export async function send({ url }, path, { body, ...options } = {}) {
  const [response] = await once(request(url, { path, agent: false, ...options }).end(body), "response");
  const given = await text(response);
  const isJson = given !== "" && response.headers["content-type"] === "application/json";
  return { status: response.statusCode, headers: response.headers, body: isJson ? JSON.parse(given) : given };
}

/** The head of a request. */
export const head = (line, { token } = {}, ...more) =>
  [
    `${line} HTTP/1.1`,
    "Host: localhost",
    ...(token ? [`Authorization: Bearer ${token}`] : []),
    ...more,
    "",
    "",
  ].join("\r\n");

/** A connection that has written `first`. `closed` gives all that it received. */
export async function dial({ url }, first = "", options = {}) {
  const socket = connect({ port: Number(new URL(url).port), host: "127.0.0.1", ...options });
  onTestFinished(() => void socket.destroy());
  let received = "";
  socket
    .on("error", () => {})
    .on("data", (piece) => {
      received += piece;
    });
  const closed = new Promise((resolve) => socket.once("close", () => resolve(received)));
  await once(socket, "connect");
  socket.write(first);
  return { socket, closed, shows: (pattern) => eventually(() => expect(received).toMatch(pattern)) };
}

export const refusal = (status, code, words = "") => ({
  status,
  body: { error: { code, message: expect.stringMatching(words) } },
});

/** It throws if a line is not JSON. */
export const logOf = ({ process }) =>
  process.output.stderr
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

export async function metricOf(server, name) {
  const { body } = await send(server, "/metrics", {
    headers: { authorization: `Bearer ${server.operator.token}` },
  });
  return Number(
    body
      .split("\n")
      .find((line) => line.startsWith(`${name} `))
      ?.slice(name.length),
  );
}
