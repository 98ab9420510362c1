import * as z from "zod";
import { type StartRequest, startSchema, steerSchema } from "../../ultramath/interface.ts";
import type { Access } from "../access.ts";
import { kindOf } from "../interface.ts";
import { type Tool, tool } from "./tool.ts";

const notLent = ["conversation", "ultramath", "agent", "plugin", "serve"];

/** The team is lent this agent's own handles, so it has no more, and loses whatever the person revokes. */
async function start(access: Access, { file, ...rest }: StartRequest, signal?: AbortSignal): Promise<string> {
  const lent = access.live().filter((handle) => !notLent.includes(kindOf(handle, access)));
  const lend = Object.fromEntries(lent.map((handle) => [handle.name, handle]));
  // Once it runs, it outlives the turn.
  const own = new AbortController();
  const cancel = () => own.abort();
  signal?.addEventListener("abort", cancel);
  try {
    const args = { ...rest, file: file && access.absolute(file) };
    const call = access.service("ultramath").stream<string>("run", ".", args, { lend, signal: own.signal });
    call.result.catch(() => {});
    return String((await call[Symbol.asyncIterator]().next()).value);
  } finally {
    signal?.removeEventListener("abort", cancel);
  }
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
