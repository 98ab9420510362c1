/** `nucleus mcp`. Standard output carries the protocol alone. */
import { type CallToolResult, Server, type Tool } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import manifest from "../../package.json" with { type: "json" };
import { SetupError } from "../../runtime/errors.ts";
import { shown } from "../../runtime/places.ts";
import { type OfferOptions, offerOfComposition, offerOfSettings } from "../../runtime/toolbox/offer.ts";
import { openTools, type ToolSession } from "../../runtime/toolbox/session.ts";
import { messageOf } from "../../sdk/errors.ts";
import { onEndingSignals } from "../signals.ts";
import { clipped, inert, printJson, say } from "../text.ts";
import { createElicitations, patienceMs } from "./elicitation.ts";

type Outcome = Awaited<ReturnType<ToolSession["call"]>>;
type Elicitations = ReturnType<typeof createElicitations<Outcome>>;

const envelopeKey = "io.modelcontextprotocol/";

const asResult = ({ text, images = [], failed }: Outcome): CallToolResult => ({
  content: [
    { type: "text", text },
    ...images.map(({ mediaType, base64 }) => ({ type: "image" as const, mimeType: mediaType, data: base64 })),
  ],
  isError: failed ?? false,
});

/** What the client says of itself. An older one says it once, and a newer one with each request. */
interface Client {
  name: string;
  canElicit: boolean;
}

function clientOf(server: Server, envelope: Record<string, unknown> = {}): Client {
  const { name } = Object(envelope[`${envelopeKey}clientInfo`] ?? server.getClientVersion());
  const { elicitation } = Object(
    envelope[`${envelopeKey}clientCapabilities`] ?? server.getClientCapabilities(),
  );
  return {
    name: clipped(String(name ?? "unnamed"), 100),
    canElicit: Boolean(elicitation && (elicitation.form || !elicitation.url)),
  };
}

function createServer(
  session: ToolSession,
  elicitations: Elicitations,
  project: string,
  client: Client,
): Server {
  const server = new Server(
    { name: "nucleus", version: manifest.version },
    {
      capabilities: { tools: { listChanged: true } },
      instructions: `These tools are confined to what they were granted, and every call is recorded. Relative paths begin at ${project}.`,
      inputRequired: { maxRounds: 1000, roundTimeoutMs: patienceMs },
    },
  );
  let listed: string | undefined;

  async function announceChanges(): Promise<void> {
    if (listed === undefined || listed === JSON.stringify(await session.list(false))) return;
    listed = undefined;
    await server.sendToolListChanged();
  }

  server.setRequestHandler("tools/list", async () => {
    const tools = await session.list();
    listed = JSON.stringify(tools);
    return {
      tools: tools.map(({ name, description, parameters, readOnly }) => ({
        ...{ name, description, annotations: { readOnlyHint: readOnly } },
        inputSchema: { ...parameters, type: "object" } as Tool["inputSchema"],
      })),
    };
  });

  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
    Object.assign(client, clientOf(server, mcpReq.envelope));
    const token = mcpReq.requestState<string>();
    const step = await (token === undefined
      ? elicitations.begin(
          params,
          (signal) => session.call(params.name, params.arguments ?? {}, signal),
          mcpReq.signal,
        )
      : elicitations.resume(token, mcpReq.inputResponses, mcpReq.signal));
    if (!step)
      return asResult({
        text: "Error (rejected): that question has lapsed. Call the tool again.",
        failed: true,
      });
    if ("question" in step) return step.question;
    if (params.name.startsWith("mcp__") || params.name === "run_code") announceChanges().catch(() => {});
    return asResult(step.outcome);
  });
  return server;
}

export async function mcpCommand(
  file: string | undefined,
  { printConfig, ...flags }: OfferOptions & { printConfig?: boolean },
) {
  if (file !== undefined && (flags.settings ?? flags.role) !== undefined)
    throw new SetupError("a composition says all that is offered. Leave out --settings and --role.");
  const options = { ...flags, onWarning: say };
  const plan = await (file === undefined ? offerOfSettings(options) : offerOfComposition(file, options));
  if (printConfig) {
    printJson(plan.config);
    return 0;
  }

  const client: Client = { name: "", canElicit: false };
  const elicitations = createElicitations<Outcome>();
  await using session = await openTools(plan, options, {
    ask: elicitations.ask,
    person: () => `the user of the MCP client ${client.name}`,
    absence: () =>
      client.canElicit
        ? undefined
        : "the call needs approval, and this MCP client cannot ask for it (it has no elicitation)",
  });
  say(`offering tools for ${inert(plan.places.project)} on stdio. Records: ${inert(shown(session.out))}`);

  const ended = Promise.withResolvers<void>();
  onEndingSignals(() => ended.resolve());
  process.stdin.once("end", ended.resolve).once("close", ended.resolve);
  const transport = new StdioServerTransport();
  const closeTransport = transport.close.bind(transport);
  transport.close = () => closeTransport().finally(ended.resolve);
  const serving = serveStdio(() => createServer(session, elicitations, plan.places.project, client), {
    transport,
    onerror: (error) => say(inert(clipped(messageOf(error), 300))),
  });
  try {
    await Promise.race([ended.promise, session.lost]);
    return 0;
  } catch (error) {
    say(`the run was aborted: ${inert(messageOf(error))}`);
    return 1;
  } finally {
    await serving.close();
    process.stdin.destroy();
  }
}
