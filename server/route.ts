/** One definition gives a route its validation, its rule of access and its page in the OpenAPI document. */
import type { HttpBindings } from "@hono/node-server";
import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import type { Context } from "hono";
import * as z from "zod";
import { type Action, requireAction } from "../runtime/hosting/access.ts";
import type { Hosting } from "../runtime/hosting/index.ts";
import { Refusal } from "../runtime/hosting/refusal.ts";
import type { Caller } from "../runtime/hosting/shapes.ts";
import type { Chore } from "./chores/index.ts";

export type Env = { Bindings: HttpBindings; Variables: { caller?: Caller } };
export type App = OpenAPIHono<Env>;
export interface Api {
  app: App;
  hosting: Hosting;
  chore: Chore;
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
}

export interface Request<Path, Query, Body> {
  caller: Caller;
  params: ParamsOf<Path>;
  query: Query;
  body: Body;
  context: Context<Env>;
}

export const errorSchema = z
  .object({ error: z.object({ code: z.string(), message: z.string() }) })
  .meta({ id: "Error" });
const binary = { type: "string", format: "binary" } as const;
const contentOf = (shape: z.ZodType | string) =>
  typeof shape === "string" ? { [shape]: { schema: binary } } : { "application/json": { schema: shape } };

/** `line` is a method and a path below `/api/v1`, such as `GET /runs/{run}`. */
export function route<
  Line extends `${"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} /${string}`,
  Query,
  Body,
  Gives = void,
>(
  { app }: Api,
  line: Line,
  { tag, summary, needs, query, body, upload, gives, status = 200 }: Definition<Query, Body, Gives>,
  handle: (
    request: Request<Line, Query, Body>,
  ) => NoInfer<Gives> | Response | Promise<NoInfer<Gives> | Response>,
): void {
  const [method = "", path = ""] = line.split(" ");
  const names = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string().max(128)]);
  const takes = body ?? upload;
  const definition = createRoute({
    ...{
      method: method.toLowerCase() as "get",
      path: `/api/v1${path}`,
      tags: [tag],
      summary,
      security: [{ bearer: [] }],
    },
    // Before the body is read.
    middleware: (context: Context<Env>, next) => {
      const caller = context.get("caller");
      if (!caller) throw new Refusal("unauthorized", 'send a token, as "Authorization: Bearer TOKEN".');
      requireAction(caller, needs);
      return next();
    },
    request: {
      params: z.object(Object.fromEntries(names)),
      query,
      body: takes ? { required: true, content: contentOf(takes) } : undefined,
    },
    responses: {
      [gives ? status : 204]: { description: "It was done.", content: gives ? contentOf(gives) : undefined },
      default: { description: "It was refused.", content: contentOf(errorSchema) },
    },
  });
  async function answer(context: Context<Env>): Promise<Response> {
    const valid = (part: string) => context.req.valid(part as never) as never;
    const caller = context.get("caller") as Caller;
    const value = await handle({
      caller,
      context,
      params: valid("param"),
      query: valid("query"),
      body: valid("json"),
    });
    if (value instanceof Response) return value;
    return gives ? context.json(value as object, status) : context.body(null, 204);
  }
  app.openapi(definition, answer as never);
}
