/** All that needs no token, beside the pages. None of it depends on the operator's settings or on any project. */
import * as z from "zod";
import manifest from "../../package.json" with { type: "json" };
import { builtinCapabilities } from "../../runtime/ask/capabilities.ts";
import { describeGraph } from "../../runtime/ask/graph.ts";
import { kinds } from "../../runtime/hosting/runs/shapes.ts";
import { type Api, type App, responsesOf } from "../route.ts";

function openRoute<Gives extends object>(
  app: App,
  path: string,
  summary: string,
  gives: z.ZodType<Gives>,
  answer: () => NoInfer<Gives>,
): void {
  const responses = responsesOf(gives);
  app.openAPIRegistry.registerPath({
    method: "get",
    path,
    tags: ["server"],
    summary,
    security: [],
    responses,
  });
  app.get(path, (context) => context.json(answer() as object));
}

const numbers = z.record(z.string(), z.number());

const capabilitiesSchema = z.object({
  kinds: z.array(z.string()).readonly().describe("Of runs."),
  languages: z.array(z.string()).describe("Of answers."),
  statuses: z.array(z.string()).describe("Of answers."),
  limits: numbers.describe("Of answers."),
  tools: z.array(z.object({ name: z.string(), description: z.string(), needs: z.string().optional() })),
  server: z.object({ limits: numbers, approvalSeconds: z.number() }),
});

const graphSchema = z.object({
  first: z.string(),
  last: z.string(),
  stages: z.array(
    z.object({
      name: z.string(),
      does: z.string(),
      agents: z.array(z.object({ name: z.string(), mode: z.string() })),
      next: z.record(z.string(), z.string()).describe("By the stage's outcome."),
    }),
  ),
});

const description = `Send a token from \`nucleus token create\` as \`Authorization: Bearer TOKEN\`.

A refusal is \`{"error": {"code", "message"}}\`. Whatever lies in a project that the token does not reach is 404.
An event stream goes on after the \`id\` that \`Last-Event-ID\` names. \`/api/v1/capabilities\` gives this server's limits.`;

export function addHealthRoute({ app }: Api): void {
  openRoute(app, "/healthz", "Whether the server is up", z.object({ ok: z.boolean() }), () => ({ ok: true }));
}

export function addOpenRoutes({ app, hosting }: Api): void {
  const { limits, approvalSeconds } = hosting.config;
  openRoute(
    app,
    "/api/v1/capabilities",
    "Kinds of run, built-in tools and limits",
    capabilitiesSchema,
    () => ({
      kinds,
      ...builtinCapabilities(),
      server: { limits, approvalSeconds },
    }),
  );
  openRoute(app, "/api/v1/graph", "The stages and agents of an answer", graphSchema, describeGraph);

  app.openAPIRegistry.registerComponent("securitySchemes", "bearer", { type: "http", scheme: "bearer" });
  const info = { title: "Nucleus", version: manifest.version, description };
  let document: string | undefined;
  app.get("/openapi.json", (context) => {
    document ??= JSON.stringify(app.getOpenAPI31Document({ openapi: "3.1.0", info }));
    return context.body(document, 200, { "Content-Type": "application/json" });
  });
}
