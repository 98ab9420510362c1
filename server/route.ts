/** One definition gives a route its validation, its rule of access and its page in the OpenAPI document. */
import type { HttpBindings } from "@hono/node-server";
import type { OpenAPIHono } from "@hono/zod-openapi";
import type { Context } from "hono";
import * as z from "zod";
import { type Action, requireAction, rolesFor } from "../runtime/hosting/access.ts";
import type { Hosting } from "../runtime/hosting/index.ts";
import { jsonWithout, refuseKeysIn } from "../runtime/hosting/keys.ts";
import type { RefusalCode } from "../runtime/hosting/refusal.ts";
import type { Retention } from "../runtime/hosting/retention/index.ts";
import type { Caller } from "../runtime/hosting/shapes.ts";
import { checked, readJson, requireLength } from "./body.ts";
import { identify, requireCaller } from "./callers.ts";
import type { Chore } from "./chores/index.ts";
import { holdStream } from "./streams.ts";

export type Env = {
  Bindings: HttpBindings;
  Variables: { caller?: Caller; refused?: RefusalCode; holdStream: () => AbortSignal };
};
export type App = OpenAPIHono<Env>;
export interface Api {
  app: App;
  hosting: Hosting;
  chore: Chore;
  retention: Retention;
}

type ParamsOf<Path> = Path extends `${string}{${infer Name}}${infer Rest}`
  ? Record<Name, string> & ParamsOf<Rest>
  : unknown;

interface Definition<Query, Body, Gives> {
  tag: string;
  summary: string;
  needs: Action;
  query?: z.ZodObject & z.ZodType<Query>;
  body?: z.ZodType<Body>;
  /** The media type of a body that the handler reads itself. It must keep to `limits.uploadBytes`. */
  upload?: string;
  /** A schema, or the media type of the `Response` that the handler gives. With neither, the status is 204. */
  gives?: z.ZodType<Gives> | string;
  status?: 200 | 201 | 202;
  /** In place of `/api/v1`. */
  prefix?: string;
}

export interface Request<Path, Query, Body> {
  caller: Caller;
  params: ParamsOf<Path>;
  query: Query;
  body: Body;
  context: Context<Env>;
}

const errorSchema = z
  .object({ error: z.object({ code: z.string(), message: z.string() }) })
  .meta({ id: "Error" });
const binary = { type: "string", format: "binary" } as const;
const contentOf = (shape: z.ZodType | string) =>
  typeof shape === "string" ? { [shape]: { schema: binary } } : { "application/json": { schema: shape } };

export const responsesOf = (gives?: z.ZodType | string, status = 200) => ({
  [gives ? status : 204]: { description: "It was done.", content: gives ? contentOf(gives) : undefined },
  default: { description: "It was refused.", content: contentOf(errorSchema) },
});

/** `line` is a method and a path below `/api/v1`, such as `GET /runs/{run}`. */
export function route<
  Line extends `${"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} /${string}`,
  Query,
  Body,
  Gives = void,
>(
  { app, hosting }: Api,
  line: Line,
  definition: Definition<Query, Body, Gives>,
  handle: (
    request: Request<Line, Query, Body>,
  ) => NoInfer<Gives> | Response | Promise<NoInfer<Gives> | Response>,
): void {
  const { tag, summary, needs, query, body, upload, gives, status = 200, prefix = "/api/v1" } = definition;
  const { limits } = hosting.config;
  const [method = "", path = ""] = line.split(" ");
  const names = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string().max(128)]);
  const params = z.object(Object.fromEntries(names));
  const takes = body ?? upload;
  app.openAPIRegistry.registerPath({
    ...{ method: method.toLowerCase() as "get", path: prefix + path, tags: [tag], summary },
    description: `Roles: ${rolesFor(needs).join(", ")}.`,
    security: [{ bearer: [] }],
    request: { params, query, body: takes ? { required: true, content: contentOf(takes) } : undefined },
    responses: responsesOf(gives, status),
  });

  app.on(method, prefix + path.replaceAll(/\{(\w+)\}/g, ":$1"), async (context) => {
    requireAction(requireCaller(context), needs);
    const sent = {
      params: context.req.param(),
      query: context.req.query(),
      body: body && (await readJson(context.env.incoming, limits)),
    };
    // A token can be revoked, or gain a project, while a body arrives.
    if (body) identify(context, hosting.tokens);
    const keys = hosting.keys();
    refuseKeysIn(keys, sent);
    const request = {
      ...{ caller: requireCaller(context), context },
      params: checked("path", params, sent.params),
      query: query && checked("query", query, sent.query),
      body: body && checked("body", body, sent.body),
    };
    if (upload) {
      requireLength(context.env.incoming, limits.uploadBytes);
      holdStream(context);
    }
    const value = await handle(request as Request<Line, Query, Body>);
    if (value instanceof Response) return value;
    if (!gives) return context.body(null, 204);
    return context.body(jsonWithout(keys, value), status, { "Content-Type": "application/json" });
  });
}
