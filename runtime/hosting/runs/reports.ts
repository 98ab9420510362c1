/** The check of what a runner sends. It handles what models wrote, so the server takes nothing from it on trust. */
import * as z from "zod";
import { refusalCodes } from "../refusal.ts";
import type { FromRunner } from "./protocol.ts";
import { kinds } from "./shapes.ts";

const serverEvents = ["status", "message", "approval", "revoked", "result"];

/** Its type becomes a line of an event stream. */
const event = z
  .looseObject({ type: z.string().regex(/^[a-z_]{1,40}$/) })
  .refine(({ type }) => !serverEvents.includes(type), "only the server sends this event")
  .refine(
    ({ type, message, answer, error = "" }) =>
      type !== "turn" ||
      (Number.isInteger(message) && typeof answer === "string" && typeof error === "string"),
    "a turn needs its message and its answer",
  );

/** It names a folder. */
const records = z.string().regex(/^\w[\w.-]{0,127}$/);
const ofKind = z.looseObject({ kind: z.enum(kinds) });
const text = z.string();
const call = z.looseObject({ digest: text, process: text, service: text, op: text });
const refusal = z.object({ code: z.enum(refusalCodes).exclude(["unauthorized"]), message: text });

const report = <Type extends FromRunner["type"], Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

const reportSchema = z.discriminatedUnion("type", [
  report("ready", { title: text }),
  report("events", { events: z.array(event) }),
  report("view", { view: ofKind }),
  report("bookmark", { bookmark: z.unknown().optional() }),
  report("spent", { tokens: z.int().min(0) }),
  report("records", { records }),
  report("sealed", { records }),
  report("approval", { approval: z.int(), call, masked: call }),
  report("withdrawn", { approval: z.int() }),
  report("reply", { id: z.int(), value: z.unknown().optional(), refusal: refusal.optional() }),
  report("ended", {
    how: z.enum(["finished", "stopped", "failed", "invalid"]),
    ok: z.boolean().optional(),
    result: ofKind.optional(),
    error: text.optional(),
  }),
]);

/** Checks every field that the server acts on. The rest is only stored. */
export const readReport = (sent: unknown): FromRunner => reportSchema.parse(sent) as FromRunner;
