/** A question. A later attempt starts over. */
import { answerQuestion } from "../../../ask/index.ts";
import { reworded } from "../wording.ts";
import type { Ending, Job, Work } from "../work.ts";

export async function start({ request, options, signal, begun, emit }: Job<"ask">): Promise<Work> {
  const done = answerQuestion(request.question, {
    ...{ ...options, signal, totalTimeout: request.totalTimeout },
    onEvent: ({ elapsedSeconds: _, ...event }) =>
      emit(event.type === "warning" ? { ...event, text: reworded(event.text) } : event),
  }).then(
    ({ out: _, ...answer }): Ending => ({
      how: signal.aborted && !answer.ok ? "stopped" : undefined,
      ok: answer.ok,
      result: { kind: "ask", ...answer, warnings: answer.warnings.map(reworded) },
    }),
  );
  await Promise.race([begun, done]);
  return { title: request.question, view: () => ({ kind: "ask" }), done };
}
