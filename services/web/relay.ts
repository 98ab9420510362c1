/** The ops that pass bytes along as they are: one request, and a tunnel. */
import { pipeline } from "node:stream/promises";
import * as z from "zod";
import { unlessAborted } from "../../sdk/abort.ts";
import { NucleusError } from "../../sdk/errors.ts";
import type { Header } from "./credentials.ts";
import { dial } from "./dial.ts";
import { exchange, headerOf, hopByHop, without } from "./exchange.ts";
import { web } from "./interface.ts";
import { requireCovered, requireWholeOrigin } from "./scope.ts";
import type { Visit } from "./visit.ts";

const chunkSchema = z.object({ base64: z.base64() });

const headSchema = web.ops.request.input.pick({ query: true, headers: true });

async function* inputOf(visit: Visit, chunks = visit.input): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) {
    const parsed = chunkSchema.safeParse(chunk);
    if (!parsed.success) throw new NucleusError("invalid", "each chunk of the input must be { base64 }");
    visit.stir();
    yield Buffer.from(parsed.data.base64, "base64");
  }
}

/** Each stream may have 16 chunks waiting for the kernel, so the more streams there are, the smaller their chunks. */
let streams = 0;
const chunkBytes = () => Math.min(Math.max(Math.floor(2 ** 20 / streams), 2 << 10), 128 << 10);

export async function emitBytes(body: AsyncIterable<Buffer>, visit: Visit, onChunk = () => {}) {
  let bytes = 0;
  streams++;
  try {
    for await (const chunk of body) {
      bytes += chunk.length;
      onChunk();
      for (let at = 0, size = chunkBytes(); at < chunk.length; at += size)
        await unlessAborted(visit.emit({ base64: chunk.toString("base64", at, at + size) }), visit.signal);
    }
  } finally {
    streams--;
  }
  return bytes;
}

/** Bytes past the stated length would be a second request, to a path that nobody checked. */
async function* framed(first: Buffer, rest: AsyncIterable<Buffer>, length?: number): AsyncGenerator<Buffer> {
  const mismatch = new NucleusError(
    "invalid",
    `the body is not the ${length} bytes that content-length says`,
  );
  let sent = 0;
  const counted = (chunk: Buffer) => {
    sent += chunk.length;
    if (length !== undefined && sent > length) throw mismatch;
    return chunk;
  };
  yield counted(first);
  for await (const chunk of rest) yield counted(chunk);
  if (length !== undefined && sent < length) throw mismatch;
}

async function headIn(chunks: AsyncIterator<unknown>, { signal }: Visit) {
  const { data } = headSchema.safeParse((await unlessAborted(chunks.next(), signal)).value);
  if (!data) throw new NucleusError("invalid", "the input must begin with a valid { query, headers }");
  return data;
}

export async function relayRequest(args: z.infer<typeof web.ops.request.input>, visit: Visit) {
  const chunks = visit.input[Symbol.asyncIterator]();
  const input = args.headInInput ? { ...args, ...(await headIn(chunks, visit)) } : args;
  const place = { target: visit.target, query: input.query, path: input.path };
  requireCovered(place, visit);
  const method = input.method.toUpperCase();
  if (method === "CONNECT" || method === "TRACE")
    throw new NucleusError("invalid", `the method ${method} is never sent. The op "connect" opens a tunnel`);

  const given = input.headers.map(([name, value]): Header => [name.toLowerCase(), value]);
  const headers = without(given, ...hopByHop, "host", "expect", "content-length");
  const stream = inputOf(visit, { [Symbol.asyncIterator]: () => chunks });
  const whole = input.base64 === undefined ? undefined : Buffer.from(input.base64, "base64");
  const first = whole ?? (await unlessAborted(stream.next(), visit.signal)).value;
  const stated = headerOf({ headers: given }, "content-length");
  if (stated !== undefined && !/^\d{1,15}$/.test(stated))
    throw new NucleusError("invalid", "content-length must be a whole number");
  const length = whole?.length ?? (stated === undefined ? undefined : Number(stated));

  if (first)
    headers.push(
      length === undefined ? ["transfer-encoding", "chunked"] : ["content-length", String(length)],
    );
  else if (method !== "GET" && method !== "HEAD") headers.push(["content-length", "0"]);
  const body = first && framed(first, stream, length);
  const reply = await exchange(place, { method, headers, body }, visit);
  visit.stir();
  await visit.emit({ status: reply.status, headers: reply.headers });
  return { status: reply.status, bytes: await emitBytes(reply.body, visit, visit.stir) };
}

/** It lasts until the server has no more to say. */
export async function relayTunnel(visit: Visit) {
  requireWholeOrigin(visit.target, visit);
  const socket = await dial(visit.target, visit);
  await visit.emit({ connected: true });
  let fault: unknown;
  pipeline(inputOf(visit), socket).catch((error) => {
    if (error instanceof NucleusError) fault = error;
  });
  const received = await emitBytes(socket, visit, visit.stir).catch((error) => {
    throw fault ?? error;
  });
  return { sent: socket.bytesWritten, received };
}
