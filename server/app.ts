import { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import type { Hosting } from "../runtime/hosting/index.ts";
import { Refusal } from "../runtime/hosting/refusal.ts";
import { createChores } from "./chores/index.ts";
import { answerError } from "./errors.ts";
import type { App, Env } from "./route.ts";
import { addAuditRoutes } from "./routes/audit.ts";
import { addProjectRoutes } from "./routes/projects.ts";
import { addRunRoutes } from "./routes/runs.ts";

export function createApp(hosting: Hosting): App {
  const app = new OpenAPIHono<Env>({
    defaultHook(result) {
      if (!result.success) throw new Refusal("invalid", z.prettifyError(result.error));
    },
  });
  app.onError((error, context) => answerError(error, context, hosting.log));
  app.use((context, next) => {
    const [, secret] = /^Bearer (\S+)$/i.exec(context.req.header("authorization") ?? "") ?? [];
    context.set("caller", secret === undefined ? undefined : hosting.tokens.authenticate(secret));
    return next();
  });
  app.get("/healthz", (context) => context.json({ ok: true }));
  const chore = createChores();
  for (const add of [addProjectRoutes, addRunRoutes, addAuditRoutes]) add({ app, hosting, chore });
  return app;
}
