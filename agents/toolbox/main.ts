/** An agent's tools, without its model: the same code turns a call into calls on handles. */
import { type CallContext, defineService } from "../../sdk/index.ts";
import { createAccess } from "../loop/access.ts";
import { createListings } from "../loop/listings.ts";
import { carryOut, resultLength } from "../loop/loop.ts";
import { shortened } from "../loop/text.ts";
import { toolboxOf } from "../loop/toolbox.ts";
import { workspaceTools } from "../loop/tools/workspace.ts";
import type { Offer, ToolboxSettings, ToolOutcome } from "./interface.ts";

const warnings: string[] = [];

function open(process: CallContext) {
  const { project, roots, kinds, toolsets = {}, tools } = process.settings as ToolboxSettings;
  const access = createAccess(process, { project, roots, kinds, toolsets });
  const listings = createListings(access, toolsets, (text) => warnings.push(text.toWellFormed()));
  const current = toolboxOf(process, access, listings, workspaceTools(access), { tools });
  let queue: Promise<unknown> = Promise.resolve();
  /** One at a time, or a second caller would see a list that the first is still waiting for. */
  return (relist: boolean) => {
    const next = queue.then(() => {
      if (relist) listings.markStale();
      return current();
    });
    queue = next.catch(() => {});
    return next;
  };
}

let toolbox: ReturnType<typeof open> | undefined;

function toolboxFor(call: CallContext, relist: boolean) {
  toolbox ??= open(call);
  return toolbox(relist);
}

export default defineService({
  targets: "name",
  ops: {
    list: {
      readOnly: true,
      async run(_, call): Promise<Offer> {
        const { specs, tools } = await toolboxFor(call, call.target === "fresh");
        const offered = specs.map((spec) => ({ ...spec, readOnly: tools.get(spec.name)?.readOnly ?? false }));
        return { tools: offered, warnings: warnings.splice(0) };
      },
    },
    call: {
      async run(args, call): Promise<ToolOutcome> {
        const request = { id: call.id, name: call.target, args: Object(args) };
        const { text, images, failed } = await carryOut(
          request,
          await toolboxFor(call, false),
          resultLength,
          call.signal,
        );
        return { text: shortened(text, resultLength, "ask for less at a time"), images, failed };
      },
    },
  },
});
