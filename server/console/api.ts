/** The server's API. Paths are below `/api/v1`. The token is in this module's memory and nowhere else. */
import { createParser } from "eventsource-parser";
import type { RunEvent } from "../../runtime/hosting/runs/shapes.ts";
import type { Caller } from "../../runtime/hosting/shapes.ts";

const prefix = "/api/v1";

/** `status` is 0 if the server was not reached. */
export class ApiError extends Error {
  readonly status: number;
  readonly code: string;
  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
  /** Asking again later may work. */
  get passing(): boolean {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

let session: { token: string; onRefused(): void } | undefined;

/** Encodes each value: path`/projects/${name}/file?path=${file}`. */
export const path = (parts: TemplateStringsArray, ...values: (string | number)[]): string =>
  String.raw({ raw: parts }, ...values.map((value) => encodeURIComponent(String(value).toWellFormed())));

/** What is empty is left out. */
export function queryOf(values: Record<string, string | number | undefined>): string {
  const pairs = Object.entries(values).flatMap(([key, value]) => (value ? path`${key}=${value}` : []));
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

const unreachable = () =>
  new ApiError(0, "unreachable", "the server cannot be reached. Check your connection, and try again.");

function refusalOf(status: number, body: string, token?: string): ApiError {
  if (status === 401 && session?.token === token) session?.onRefused();
  try {
    const { code, message } = JSON.parse(body).error;
    if (typeof message === "string") return new ApiError(status, String(code), message);
  } catch {
    // A proxy answers with a page of its own.
  }
  const what = status === 413 ? "refused this as too large" : `answered with status ${status}`;
  return new ApiError(status, "failed", `the server, or a proxy before it, ${what}.`);
}

/** Throws an `ApiError` unless it succeeded. */
export async function send(at: string, init: RequestInit = {}, token = session?.token): Promise<Response> {
  const headers = { ...init.headers, authorization: `Bearer ${token}` };
  const response = await fetch(prefix + at, { ...init, headers, cache: "no-store" }).catch((error) => {
    throw init.signal?.aborted ? error : unreachable();
  });
  if (!response.ok) throw refusalOf(response.status, await response.text(), token);
  return response;
}

const asking =
  (method: string) =>
  async <Value = unknown>(at: string, body?: object, signal?: AbortSignal): Promise<Value> => {
    const content = body && { body: JSON.stringify(body), headers: { "content-type": "application/json" } };
    const text = await (await send(at, { method, signal, ...content })).text();
    return text ? JSON.parse(text) : (undefined as Value);
  };

export const api = {
  get: <Value>(at: string, signal?: AbortSignal) => asking("GET")<Value>(at, undefined, signal),
  post: asking("POST"),
  patch: asking("PATCH"),
  remove: asking("DELETE"),
};

/** `onRefused` is called if the server later stops taking the token. */
export async function signIn(token: string, onRefused: () => void): Promise<Caller> {
  const caller: Caller = await (await send("/me", {}, token)).json();
  session = { token, onRefused };
  return caller;
}

export function signOut(): void {
  session = undefined;
}

/** Has the browser save it. The type is never one that a browser would show as a page. */
export function save(content: BlobPart, name: string): void {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The default name is the one that the server gives. */
export async function download(at: string, name?: string): Promise<void> {
  const response = await send(at);
  const given = /filename="([^"]+)"/.exec(response.headers.get("content-disposition") ?? "")?.[1];
  const content = await response.blob().catch(() => {
    throw new ApiError(0, "unreachable", "the download broke off, and nothing was saved. Try again.");
  });
  save(content, name ?? given ?? "download");
}

/** Not by `fetch`, which tells nothing of an upload's progress. */
export function upload(
  method: "PUT" | "POST",
  at: string,
  content: Blob,
  { signal, onSent }: { signal: AbortSignal; onSent(bytes: number): void },
): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const [request, token] = [new XMLHttpRequest(), session?.token];
    const abort = () => request.abort();
    request.open(method, prefix + at);
    request.setRequestHeader("authorization", `Bearer ${token}`);
    request.setRequestHeader("content-type", "application/octet-stream");
    request.upload.onprogress = ({ loaded }) => onSent(loaded);
    request.onloadend = () => {
      const { status, responseText } = request;
      signal.removeEventListener("abort", abort);
      if (status >= 200 && status < 300) resolve();
      else if (signal.aborted) reject(signal.reason);
      else reject(status === 0 ? unreachable() : refusalOf(status, responseText, token));
    };
    signal.addEventListener("abort", abort);
    request.send(content);
  });
}

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export interface Following {
  signal: AbortSignal;
  /** The id of the last event that the caller has. */
  after?: number;
  onEvent(event: RunEvent, id: number): void;
  /** False while it waits to reconnect. */
  onConnected?(connected: boolean): void;
}

/**
 * Gives each of a run's events once, in order, over as many connections as that takes. It yields the last id once the
 * run is not live and all has been read, or the signal aborts. It throws a refusal that will not pass.
 */
export async function follow(at: string, { signal, after = 0, onEvent, onConnected }: Following) {
  let [last, live, failures] = [after, false, 0];
  async function read(): Promise<void> {
    const response = await send(at, { signal, headers: last > 0 ? { "last-event-id": `${last}` } : {} });
    onConnected?.(true);
    const parser = createParser({
      onEvent({ id, data }) {
        const event: RunEvent = JSON.parse(data);
        if (event.type === "status" && "attempt" in event) live = ["running", "idle"].includes(event.status);
        [last, failures] = [Number(id ?? last), 0];
        onEvent(event, last);
      },
    });
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    while (reader) {
      const { done, value } = await reader.read().catch(() => Promise.reject(unreachable()));
      if (done) return;
      parser.feed(value);
    }
  }
  while (!signal.aborted) {
    const before = last;
    try {
      await read();
      // A server that stops also ends its streams, so only one that had nothing to say shows that all was read.
      if (!live && last === before) break;
      if (!live) continue;
    } catch (error) {
      if (signal.aborted) break;
      if (!(error instanceof ApiError && error.passing)) throw error;
    }
    onConnected?.(false);
    await pause(Math.min(250 * 2 ** failures++, 10_000));
  }
  return last;
}
