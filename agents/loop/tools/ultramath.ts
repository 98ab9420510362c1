import * as z from "zod";
import { type StartRequest, startSchema, steerSchema } from "../../ultramath/interface.ts";
import type { Access } from "../access.ts";
import { kindOf } from "../interface.ts";
import { beginLasting, type Tool, tool } from "./tool.ts";

const notLent = ["conversation", "ultramath", "agent", "plugin", "serve"];

/** The team is lent this agent's own handles, so it has no more, and loses whatever the person revokes. */
async function start(access: Access, { file, ...rest }: StartRequest, turn?: AbortSignal): Promise<string> {
  const lent = access.live().filter((handle) => !notLent.includes(kindOf(handle, access)));
  const lend = Object.fromEntries(lent.map((handle) => [handle.name, handle]));
  const args = { ...rest, file: file && access.absolute(file) };
  const { first } = await beginLasting(
    (signal) => access.service("ultramath").stream("run", ".", args, { lend, signal }),
    turn,
  );
  return String(first);
}

export const ultramathTool = (access: Access): Tool =>
  tool({
    description:
      "Starts or steers a team that explores one hard mathematical problem, alongside this conversation. It is costly.",
    input: z.strictObject({
      ...startSchema.shape,
      ...steerSchema.shape,
      action: z.enum(["start", ...steerSchema.shape.action.options]),
    }),
    run: ({ action, text, timeout, ...wanted }, { signal }) =>
      access.using("ultramath", (service) =>
        action === "start"
          ? start(access, wanted, signal)
          : service.call<string>("steer", ".", { action, text, timeout }, { signal }),
      ),
    render: (text) => text,
  });
