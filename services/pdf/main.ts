/** The PDF service. It holds no files and has no network, and it never parses a document itself. */
import * as z from "zod";
import { gatePerCaller } from "../../sdk/gate.ts";
import { type CallContext, defineService, NucleusError } from "../../sdk/index.ts";
import { runParser } from "../../sdk/parser.ts";
import { type PdfRequest, type PdfSettings, pdf, pdfTextSchema } from "./interface.ts";
import { openSource } from "./source.ts";

const replySchema = z.union([z.object({ fault: z.string().max(1000) }), pdfTextSchema]);
const inTurn = gatePerCaller(2);

async function read(request: PdfRequest, call: CallContext) {
  const { maxBytes = 64 << 20, parseMemoryMb = 512, parseTimeoutMs = 60_000 } = call.settings as PdfSettings;
  const limits = {
    time: `${parseTimeoutMs} ms. Ask for fewer pages, or raise the pdf setting "parseTimeoutMs"`,
    memory: `${parseMemoryMb} MiB. Ask for fewer pages, or raise the pdf setting "parseMemoryMb"`,
  };
  const reply = await runParser(call, {
    name: "pdf",
    request,
    document: await openSource(call, maxBytes),
    reply: replySchema,
    memoryMb: parseMemoryMb,
    timeMs: parseTimeoutMs,
    tooMuch: (limit) => `reading ${call.target} took more than ${limits[limit]}`,
  });
  if ("fault" in reply) throw new NucleusError("invalid", `${call.target} ${reply.fault}`);
  return reply;
}

export default defineService({
  targets: pdf.targets,
  ops: { read: { ...pdf.ops.read, run: (request, call) => inTurn(call, () => read(request, call)) } },
});
