/** Tools that the front answers, such as a team's channel. The kernel tells it who called. */
import * as z from "zod";
import type { Access } from "../access.ts";
import { type Served, servedReplySchema } from "../interface.ts";
import { type Tool, tool } from "./tool.ts";

export const holdsServed = (access: Access, { service, op }: Served): boolean =>
  access.live().some((held) => held.service === service && held.ops.includes(op));

function servedTool(access: Access, served: Served, onEnds?: () => void): Tool {
  const { service, op, description, parameters, files = [], lends = [] } = served;
  return tool({
    description,
    input: z.fromJSONSchema(parameters, { registry: z.registry() }) as z.ZodType<Record<string, unknown>>,
    output: servedReplySchema,
    async run(given, { signal }) {
      const args = { ...given };
      for (const key of files) {
        const path = given[key];
        if (typeof path === "string")
          args[key] = (await access.file<{ text: string }>("read", path, undefined, signal)).text;
      }
      const lend = Object.fromEntries(lends.map((kind) => [kind, access.service(kind)]));
      const reply = servedReplySchema.parse(
        await access.service(service).call(op, ".", args, { lend, signal }),
      );
      if (reply.ends) onEnds?.();
      return reply;
    },
    render: (reply) => reply,
  });
}

export const servedTools = (access: Access, all: Served[], onEnds?: () => void): [string, Tool][] =>
  all.map((served) => [served.name, servedTool(access, served, onEnds)]);
