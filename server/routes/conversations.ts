/** A conversation is a run of the kind `chat`. */
import * as z from "zod";
import { Refusal } from "../../runtime/hosting/refusal.ts";
import {
  chatRequest,
  messageSchema,
  pageLimit,
  runDetailSchema,
  runSchema,
  text,
  undoneSchema,
} from "../../runtime/hosting/runs/shapes.ts";
import { type Caller, projectName } from "../../runtime/hosting/shapes.ts";
import { type Api, route } from "../route.ts";
import { eventStream, lastEventId, sendEvents } from "../sse.ts";
import { holdStream } from "../streams.ts";

export const listQuery = z.object({
  project: projectName.optional(),
  before: z.string().max(128).optional().describe("The id of the last run on the page before."),
  limit: pageLimit,
});

/** The routes that runs and conversations share. `checked` gives the id back, or refuses it. */
export function addTalkRoutes(
  api: Api,
  tag: "runs" | "conversations",
  checked: (caller: Caller, run: string) => string,
): void {
  const { runs } = api.hosting;
  const usual = { tag, needs: "work" } as const;
  route(
    api,
    `GET /${tag}/{run}/events`,
    { ...usual, summary: "Follow the events after Last-Event-ID, while the run is live", gives: eventStream },
    ({ caller, params, context }) => {
      const [run, after] = [runs.get(caller, checked(caller, params.run)).id, lastEventId(context)];
      const signal = holdStream(context);
      return sendEvents(runs.follow(caller, run, after, signal), signal);
    },
  );
  route(
    api,
    `GET /${tag}/{run}/messages`,
    {
      ...{ ...usual, summary: "The messages and their answers, oldest first" },
      query: z.object({ after: z.coerce.number().int().min(0).default(0).describe("A message's id.") }),
      gives: z.object({ messages: z.array(messageSchema), more: z.boolean() }),
    },
    ({ caller, params, query }) => runs.messages(caller, checked(caller, params.run), query.after),
  );
  route(
    api,
    `POST /${tag}/{run}/messages`,
    {
      ...{ ...usual, summary: "Send a message. It is on the disk before this answers" },
      ...{ body: z.strictObject({ text }), gives: messageSchema, status: 202 },
    },
    ({ caller, params, body }) => runs.send(caller, checked(caller, params.run), body.text),
  );
}

export function addConversationRoutes(api: Api): void {
  const { runs } = api.hosting;
  const usual = { tag: "conversations", needs: "work" } as const;

  function checked(caller: Caller, run: string): string {
    const { kind } = runs.get(caller, run);
    if (kind !== "chat") throw new Refusal("not_found", `${run} is a run of the kind ${kind}, under /runs.`);
    return run;
  }

  route(
    api,
    "POST /conversations",
    {
      ...{ ...usual, summary: "Start a conversation", gives: runSchema, status: 201 },
      body: chatRequest.partial({ kind: true }),
    },
    ({ caller, body }) => runs.start(caller, { ...body, kind: "chat" }),
  );
  route(
    api,
    "GET /conversations",
    {
      ...{ ...usual, summary: "List conversations, newest first", query: listQuery },
      gives: z.object({ conversations: z.array(runSchema) }),
    },
    ({ caller, query }) => ({ conversations: runs.list(caller, { ...query, kind: "chat" }) }),
  );
  route(
    api,
    "GET /conversations/{run}",
    { ...usual, summary: "One conversation", gives: runDetailSchema },
    ({ caller, params }) => runs.detail(caller, checked(caller, params.run)),
  );
  route(
    api,
    "POST /conversations/{run}/stop",
    { ...usual, summary: "Stop the turn that is running" },
    ({ caller, params }) => runs.stopTurn(caller, checked(caller, params.run)),
  );
  route(
    api,
    "POST /conversations/{run}/undo",
    { ...usual, summary: "Undo the last turn's changes to files", gives: undoneSchema },
    ({ caller, params }) => runs.undo(caller, checked(caller, params.run)),
  );
  addTalkRoutes(api, "conversations", checked);
}
