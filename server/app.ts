import { OpenAPIHono } from "@hono/zod-openapi";
import { methodNotAllowed } from "hono/method-not-allowed";
import type { Hosting } from "../runtime/hosting/index.ts";
import { Refusal } from "../runtime/hosting/refusal.ts";
import type { Retention } from "../runtime/hosting/retention/index.ts";
import { checkHostAndOrigin } from "./addresses.ts";
import { identify, limitRates, requireCaller } from "./callers.ts";
import { createChores } from "./chores/index.ts";
import { answerError, HttpRefusal } from "./errors.ts";
import { createMetrics } from "./metrics.ts";
import { observe } from "./observe.ts";
import type { App, Env } from "./route.ts";
import { addAuditRoutes } from "./routes/audit.ts";
import { addHealthRoute, addOpenRoutes } from "./routes/open.ts";
import { addPages } from "./routes/open-pages.ts";
import { addProjectRoutes } from "./routes/projects.ts";
import { addRunRoutes } from "./routes/runs.ts";
import { addServerRoutes } from "./routes/server.ts";
import type { Streams } from "./streams.ts";

function refuseMethod(method: string, allowed: string[]): never {
  const Allow = allowed.join(", ");
  throw new HttpRefusal("invalid", `this path takes ${Allow}, and not ${method}.`, {
    status: 405,
    headers: { Allow },
  });
}

/** A request meets these in order, so each check binds all that comes after it. `url` is where the server listens. */
export function createApp(hosting: Hosting, retention: Retention, streams: Streams, url: string): App {
  const app = new OpenAPIHono<Env>();
  const api = { app, hosting, retention, chore: createChores() };
  const metrics = createMetrics(hosting, streams);
  app.onError((error, context) => answerError(error, context, hosting));
  app.notFound((context) =>
    answerError(new Refusal("not_found", "there is no such route. /docs lists them."), context, hosting),
  );

  app.use(observe(hosting, metrics));
  app.use(checkHostAndOrigin([url, ...hosting.config.origins]));
  addHealthRoute(api);
  app.use((context, next) => {
    identify(context, hosting.tokens);
    return next();
  });
  app.use(limitRates(hosting.config));
  app.use(
    methodNotAllowed({ app, onMethodNotAllowed: ({ req }, allowed) => refuseMethod(req.method, allowed) }),
  );
  addOpenRoutes(api);
  addPages(api);

  app.use("/api/*", (context, next) => {
    requireCaller(context);
    return next();
  });
  app.use(streams.middleware);
  addServerRoutes(api, metrics);
  for (const add of [addProjectRoutes, addRunRoutes, addAuditRoutes]) add(api);
  return app;
}
