/** One run in which a front calls tools by name. */
import { grantsFor } from "../../agents/loop/interface.ts";
import { type Offer, offerSchema, outcomeSchema, type ToolOutcome } from "../../agents/toolbox/interface.ts";
import type { Observers } from "../../kernel/kernel.ts";
import { failureOf } from "../../sdk/errors.ts";
import { type Attended, movedAside, startAttended } from "../attended.ts";
import { askPerson } from "../chat/approvals.ts";
import { forAgent } from "../chat/front.ts";
import type { ChatOptions } from "../chat/types.ts";
import { stateFolderOf } from "../places.ts";
import { type OfferOptions, type OfferPlan, toolbox } from "./offer.ts";

export interface Approver {
  ask: NonNullable<ChatOptions["onApproval"]>;
  /** Who decides, for the records. */
  person(): string;
  /** Why nobody can be asked, if that is so. */
  absence?(): string | undefined;
}

export type ToolSession = Awaited<ReturnType<typeof openTools>>;

export async function openTools(
  plan: OfferPlan,
  options: OfferOptions,
  approver?: Approver,
  onRecord?: Observers["onRecord"],
) {
  const { onWarning } = options;
  await using undo = new AsyncDisposableStack();
  const attended: Attended = await startAttended(
    plan,
    stateFolderOf(options),
    {
      onRecord(record) {
        onRecord?.(record);
        if (record.type === "mask" && record.movedTo) onWarning?.(movedAside(record));
      },
      onApproval:
        approver &&
        ((request) => {
          const reason = approver.absence?.();
          if (reason)
            attended.run.decide(request.id, request.digest, { approved: false, by: "kernel", reason });
          else void askPerson(attended, request, approver.ask, approver.person());
        }),
    },
    onWarning,
  );
  undo.defer(attended.close);
  const { context, lost } = attended;

  async function start() {
    const lend = grantsFor(plan.brief, forAgent(context), plan.places);
    const child = await context.spawn(toolbox, { lend });
    void child.wait().catch(() => {
      service = undefined;
    });
    return child.serve(toolbox);
  }
  let service: ReturnType<typeof start> | undefined;
  /** It is started again if it has ended. */
  async function ask(op: string, target: string, args?: unknown, signal?: AbortSignal) {
    service ??= start();
    const call = service.then((handle) => handle.call<unknown>(op, target, args, { signal }));
    // `lost` keeps the value of each race that it is in, for as long as the session lasts.
    await Promise.race([lost, call.then(() => {})]);
    return call;
  }

  const cleanUp = undo.move();
  return {
    attended,
    out: attended.out,
    lost,
    /** Without `fresh`, an MCP server that has not been called since is not asked again. */
    async list(fresh = true, signal?: AbortSignal): Promise<Offer["tools"]> {
      const { tools, warnings } = offerSchema.parse(
        await ask("list", fresh ? "fresh" : "known", undefined, signal),
      );
      for (const warning of warnings) onWarning?.(warning);
      return tools;
    },
    /** Never throws: a refusal is an outcome that has `failed`. */
    call: (name: string, args: unknown, signal?: AbortSignal): Promise<ToolOutcome> =>
      ask("call", name, args, signal)
        .then((outcome) => outcomeSchema.parse(outcome))
        .catch((error) => {
          const { code, message } = failureOf(error);
          return { text: `Error (${code}): ${message}`, failed: true };
        }),
    [Symbol.asyncDispose]: () => cleanUp.disposeAsync(),
  };
}
