/** A document's bytes, through the handle that the caller has lent. */
import * as z from "zod";
import { NucleusError } from "../../sdk/errors.ts";
import type { CallContext, Handle } from "../../sdk/index.ts";
import { fileLimits } from "../files/interface.ts";
import { splitUrl } from "../web/interface.ts";

/** A caller can lend a handle on any service, so its replies are checked. */
const rangeSchema = z.object({ base64: z.string(), size: z.int(), next: z.int().nullable() });
const chunkSchema = z.object({ status: z.int(), redirect: z.string(), base64: z.string() }).partial();

async function* fromFile(files: Handle, { target, signal }: CallContext, admit: (size: number) => void) {
  for (let offset = 0, more = true; more; ) {
    const range = { encoding: "base64", offset, length: fileLimits.readBytes };
    const { base64, size, next } = rangeSchema.parse(await files.call("read", target, range, { signal }));
    const bytes = Buffer.from(base64, "base64");
    offset += bytes.length;
    admit(Math.max(size, offset));
    more = next !== null && bytes.length > 0;
    yield bytes;
  }
}

async function* fromWeb(web: Handle, call: CallContext, admit: (size: number) => void) {
  const { target, ...rest } = splitUrl(call.target);
  let size = 0;
  for await (const chunk of web.stream("download", target, rest, { signal: call.signal })) {
    const { status = 200, redirect, base64 } = chunkSchema.parse(chunk);
    if (redirect) await call.emit({ redirect });
    if (status >= 300) {
      const code = status === 404 || status === 410 ? "not_found" : "failed";
      throw new NucleusError(code, `${call.target} answered with status ${status}. Check the URL`);
    }
    if (!base64) continue;
    const bytes = Buffer.from(base64, "base64");
    size += bytes.length;
    admit(size);
    yield bytes;
  }
}

/** Waits for the first bytes, so that no sandbox starts for a file that is refused or missing. */
export async function openSource(call: CallContext, maxBytes: number) {
  function admit(size: number): void {
    if (size <= maxBytes) return;
    const message = `${call.target} has more than ${maxBytes} bytes. The pdf setting "maxBytes" sets this limit`;
    throw new NucleusError("limit", message);
  }

  const { files, web } = call.lent;
  const source = files && !web ? fromFile(files, call, admit) : web && !files && fromWeb(web, call, admit);
  if (!source)
    throw new NucleusError("invalid", 'lend either a file handle as "files", or a web handle as "web"');
  const first = await source.next();
  return (async function* () {
    if (!first.done) yield first.value;
    yield* source;
  })();
}
