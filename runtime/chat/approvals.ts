/** Hands each call that waits to the person, with a diff if it changes a text file. */
import * as z from "zod";
import type { ApprovalRequest } from "../../kernel/approvals.ts";
import type { Verdict } from "../../kernel/core/state.ts";
import type { Handle } from "../../sdk/types.ts";
import type { Attended } from "../attended.ts";
import { hunksOf } from "../changes/patch.ts";
import { frontOnly } from "./front.ts";
import type { ChatOptions } from "./types.ts";

const replacement = z.strictObject({ old: z.string(), new: z.string() });
const verdictSchema = z.object({
  approved: z.boolean(),
  by: z.string().min(1),
  reason: z.string().optional(),
});
const content = z.strictObject({ text: z.string() });

/** It stands in for the arguments, so it must show all that they change. */
async function diffFor(
  { service, op, target, args }: ApprovalRequest,
  preview?: Handle,
): Promise<string | undefined> {
  const before =
    service === preview?.service && op !== "create"
      ? await preview.call<{ text: string }>("read", target).then(
          ({ text }) => text,
          () => undefined,
        )
      : undefined;
  const edit = op === "edit" ? replacement.safeParse(args).data : undefined;
  if (edit) {
    const parts = before?.split(edit.old) ?? [];
    return parts.length === 2
      ? hunksOf(parts.join(edit.old), parts.join(edit.new))
      : hunksOf(edit.old, edit.new);
  }
  const { text } = content.safeParse(args).data ?? {};
  if (text === undefined) return undefined;
  if (op === "create" || op === "append") return hunksOf("", text);
  return op === "write" && before !== undefined ? hunksOf(before, text) : undefined;
}

export async function askPerson(
  { run, context }: Attended,
  request: ApprovalRequest,
  onApproval: NonNullable<ChatOptions["onApproval"]>,
  by: string,
): Promise<void> {
  let verdict: Verdict = { approved: false, by };
  try {
    const diff = await diffFor(request, context.handles[frontOnly.preview]);
    const answer = !request.signal.aborted && (await onApproval({ ...request, diff: diff || undefined }));
    verdict = verdictSchema.safeParse(answer).data ?? { approved: answer === true, by };
  } catch {
    // A front that cannot ask has not been told yes.
  }
  run.decide(request.id, request.digest, verdict);
}
