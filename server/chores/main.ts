/** The process of one chore. */

import { jobs } from "../../runtime/hosting/projects/jobs.ts";
import { ifDiskIsFull, Refusal } from "../../runtime/hosting/refusal.ts";
import { auditChores } from "./audit.ts";

const chores = { ...jobs, ...auditChores };
export type Chores = typeof chores;

process.on("disconnect", () => process.exit());
process.once("message", async ({ name, argument }: { name: keyof Chores; argument: never }) => {
  const chore: (argument: never) => unknown = chores[name];
  try {
    process.send?.({ value: await chore(argument) });
  } catch (error) {
    const refusal = error instanceof Refusal ? error : ifDiskIsFull(error);
    if (!refusal) throw error;
    process.send?.({ refusal: { code: refusal.code, message: refusal.message } });
  }
});
