/** A worker of a proof search. It can try proofs of one problem and submit them, and can verify nothing. */
import { defineProgram } from "../../sdk/index.ts";
import type { Attempt } from "../../services/lean/interface.ts";
import type { Completion } from "../../services/model/interface.ts";
import { runAssignment } from "./assignment.ts";
import type { Reach } from "./desk.ts";
import type { Assignment, WorkerArgs } from "./interface.ts";

export default defineProgram<WorkerArgs, "lean" | "board">(async ({ args, handles, handle }) => {
  const { problem, model } = args;
  const { lean, board } = handles;
  const reach: Reach = {
    explore: async (input) => (await lean.call<{ attempts: Attempt[] }>("explore", problem, input)).attempts,
    complete: async (request) =>
      (await handle("model").call<Completion>("complete", model, request)).message.text,
    plans: async () => (await board.call<{ plans: string[] }>("plans", problem)).plans,
    announce: async (plan) => void (await board.call("announce", problem, { plan })),
  };
  for (;;) {
    const { assignment } = await board.call<{ assignment?: Assignment }>("take", problem);
    if (!assignment) return;
    await board.call("submit", problem, await runAssignment(assignment, reach));
  }
});
