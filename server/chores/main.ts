/** The process of one chore. */
import { Refusal } from "../../runtime/hosting/refusal.ts";
import { auditChores } from "./audit.ts";
import { projectChores } from "./projects.ts";

const chores = { ...projectChores, ...auditChores };
export type Chores = typeof chores;

process.on("disconnect", () => process.exit());
process.once("message", async ({ name, argument }: { name: keyof Chores; argument: never }) => {
  const chore: (argument: never) => unknown = chores[name];
  try {
    process.send?.({ value: await chore(argument) });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    process.send?.({ refusal: { code: error.code, message: error.message } });
  }
});
