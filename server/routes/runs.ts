import * as z from "zod";
import {
  kinds,
  revokedSchema,
  runDetailSchema,
  runRequestSchema,
  runSchema,
  treeSchema,
} from "../../runtime/hosting/runs/shapes.ts";
import { type Api, route } from "../route.ts";
import { bodyOf } from "../sse.ts";
import { holdStream } from "../streams.ts";
import { addAnswerRoutes } from "./answers.ts";
import { addApprovalRoutes } from "./approvals.ts";
import { addConversationRoutes, addTalkRoutes, listQuery } from "./conversations.ts";

const usual = { tag: "runs", needs: "work" } as const;

export function addRunRoutes(api: Api): void {
  const { runs } = api.hosting;
  route(
    api,
    "POST /runs",
    { ...usual, summary: "Start a run", body: runRequestSchema, gives: runSchema, status: 201 },
    ({ caller, body }) => runs.start(caller, body),
  );
  route(
    api,
    "GET /runs",
    {
      ...{ ...usual, needs: "see", summary: "List runs, newest first" },
      query: listQuery.extend({ kind: z.enum(kinds).optional() }),
      gives: z.object({ runs: z.array(runSchema) }),
    },
    ({ caller, query }) => ({ runs: runs.list(caller, query) }),
  );
  route(
    api,
    "GET /runs/{run}",
    { ...usual, summary: "One run, with how it stands and its result", gives: runDetailSchema },
    ({ caller, params }) => runs.detail(caller, params.run),
  );
  route(
    api,
    "POST /runs/{run}/cancel",
    { ...usual, summary: "Cancel a live run, and wait for its seal", gives: runSchema },
    ({ caller, params }) => runs.cancel(caller, params.run),
  );
  route(
    api,
    "POST /runs/{run}/resume",
    { ...usual, summary: "Go on with a run, under the project's ceiling as it is now", gives: runSchema },
    ({ caller, params }) => runs.resume(caller, params.run),
  );
  route(
    api,
    "GET /runs/{run}/tree",
    { ...usual, summary: "The live processes, their capabilities and their budgets", gives: treeSchema },
    ({ caller, params }) => runs.tree(caller, params.run),
  );
  route(
    api,
    "POST /runs/{run}/revoke",
    {
      ...{ ...usual, summary: "Revoke a capability of the tree, and all that is derived from it" },
      body: z.strictObject({ records: z.string().max(128), capability: z.string().max(128) }),
      gives: revokedSchema,
    },
    ({ caller, params, body }) => runs.revoke(caller, params.run, body),
  );
  route(
    api,
    "POST /runs/{run}/confirm",
    {
      ...{ ...usual, summary: "Confirm that an Ultramath entry's Lean statement is the problem" },
      body: z.strictObject({ entry: z.int().min(0) }),
    },
    ({ caller, params, body }) => runs.confirm(caller, params.run, body.entry),
  );
  route(
    api,
    "GET /runs/{run}/result",
    {
      ...{ ...usual, summary: "Download the proof, patch, report, answer or transcript" },
      query: z.object({ format: z.literal("json").optional() }),
      gives: "application/octet-stream",
    },
    ({ caller, params, query, context }) => {
      const { name, type, pieces } = runs.result(caller, params.run, query.format);
      holdStream(context);
      return context.body(bodyOf(pieces), 200, {
        "content-type": `${type}; charset=utf-8`,
        "content-disposition": `attachment; filename="${params.run}-${name}"`,
      });
    },
  );
  addTalkRoutes(api, "runs", (_, run) => run);
  for (const add of [addConversationRoutes, addApprovalRoutes, addAnswerRoutes]) add(api);
}
