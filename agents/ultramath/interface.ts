/** The `ultramath` service of a conversation, which its front answers. */
import * as z from "zod";

/** For the op `run`, which lasts as long as the exploration. The members are lent parts of what is lent with it. */
export const startSchema = z.strictObject({
  problem: z.string().optional().describe("The whole problem, for start."),
  file: z.string().optional().describe("Or the path of its text or PDF."),
  members: z.int().min(1).optional().describe("The default is 8."),
  tokens: z.int().min(1).optional().describe("The team's budget."),
});

/** For the op `steer`. */
export const steerSchema = z.strictObject({
  action: z.enum(["status", "wait", "message", "stop"]),
  text: z.string().optional().describe("A message for the coordinator."),
  timeout: z.number().positive().max(3600).optional().describe("How long to wait, in seconds."),
});

export type StartRequest = z.infer<typeof startSchema>;
export type SteerRequest = z.infer<typeof steerSchema>;
