/** A question is a run of the kind `ask`. It goes on if the client leaves, and `Location` names it. */
import type * as z from "zod";
import { Refusal } from "../../runtime/hosting/refusal.ts";
import { homeOf } from "../../runtime/hosting/runs/home.ts";
import { askRequest, type RunResult } from "../../runtime/hosting/runs/shapes.ts";
import { type Caller, described } from "../../runtime/hosting/shapes.ts";
import { type Api, route } from "../route.ts";
import { eventStream, lastEventId, sendEvents } from "../sse.ts";
import { holdStream } from "../streams.ts";

const question = askRequest.partial({ kind: true, project: true });
const usual = { tag: "answers", needs: "work", body: question } as const;
const addressOf = (run: string) => `/api/v1/runs/${run}`;

export function addAnswerRoutes(api: Api): void {
  const { runs, projects } = api.hosting;

  async function ask(asking: Caller, body: z.infer<typeof question>) {
    const { project, caller } = body.project
      ? { project: body.project, caller: asking }
      : homeOf(projects, asking);
    return { caller, run: (await runs.start(caller, { ...body, project, kind: "ask" })).id };
  }

  route(
    api,
    "POST /answers",
    {
      ...{ ...usual, summary: "Ask a question, and wait for its checked answer" },
      gives: described<RunResult & { run: string }>(
        "What nucleus ask --json prints, and the id of its `run`.",
      ),
    },
    async ({ caller: asking, body, context }) => {
      const signal = holdStream(context);
      const { caller, run } = await ask(asking, body);
      context.header("location", addressOf(run));
      const { result, status, error } = await runs.outcome(caller, run, signal).catch((error) => {
        throw signal.aborted
          ? new Refusal("unavailable", `the connection was closed. The run ${run} goes on.`)
          : error;
      });
      if (result) return { ...result, run };
      throw new Refusal(
        "unavailable",
        `the run ${run} has no answer: ${error ?? `its status is ${status}.`}`,
      );
    },
  );
  route(
    api,
    "POST /answers/stream",
    { ...usual, summary: "Ask a question, and follow its events up to `result`", gives: eventStream },
    async ({ caller: asking, body, context }) => {
      if (lastEventId(context) > 0)
        throw new Refusal("invalid", "this would ask again. To go on with a stream, get /runs/{run}/events.");
      const signal = holdStream(context);
      const { caller, run } = await ask(asking, body);
      return sendEvents(runs.follow(caller, run, 0, signal), signal, { location: addressOf(run) });
    },
  );
}
