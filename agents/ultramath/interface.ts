/** The `ultramath` service of a conversation, which its front answers. */
import * as z from "zod";

export const startSchema = z.strictObject({
  problem: z.string().optional().describe("The whole problem, for start."),
  file: z.string().optional().describe("Or the path of its text or PDF."),
  members: z.int().min(1).optional().describe("The default is 8."),
  tokens: z.int().min(1).optional().describe("The team's budget."),
});

export const steerSchema = z.strictObject({
  action: z.enum(["status", "wait", "message", "stop"]),
  text: z.string().optional().describe("A message for the coordinator."),
  timeout: z.number().positive().max(3600).optional().describe("How long to wait, in seconds."),
});

/** `run` lasts as long as the exploration, and the members are lent parts of what is lent with it. Both give text. */
export const ultramathOps = { run: "run", steer: "steer" } as const;
