import * as z from "zod";
import { decisionSchema, inboxFilterSchema, inboxItemSchema } from "../../runtime/hosting/runs/shapes.ts";
import { type Api, route } from "../route.ts";

const usual = { tag: "approvals", needs: "work" } as const;

export function addApprovalRoutes(api: Api): void {
  const { inbox } = api.hosting.runs;
  route(
    api,
    "GET /approvals",
    {
      ...{ ...usual, summary: "The inbox of your projects, newest first", query: inboxFilterSchema },
      gives: z.object({ approvals: z.array(inboxItemSchema), more: z.boolean() }),
    },
    ({ caller, query }) => inbox.list(caller, query),
  );
  route(
    api,
    "GET /approvals/{id}",
    { ...usual, summary: "One exact call", gives: inboxItemSchema },
    ({ caller, params }) => inbox.get(caller, params.id),
  );
  route(
    api,
    "POST /approvals/{id}",
    { ...usual, summary: "Approve or reject a call", body: decisionSchema, gives: inboxItemSchema },
    ({ caller, params, body }) => inbox.decide(caller, params.id, body),
  );
}
