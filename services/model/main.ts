/** The model service. It alone holds the keys, and it dials only the addresses that the composition names. */
import { NucleusError } from "../../sdk/errors.ts";
import { type CallContext, defineService } from "../../sdk/index.ts";
import { complete } from "./complete.ts";
import { createContexts } from "./contexts.ts";
import { extend } from "./conversation.ts";
import { describe } from "./describe.ts";
import { type ModelSettings, model } from "./interface.ts";
import { loadApi } from "./load.ts";
import { createTarget, type Target } from "./target.ts";

const keys = new Map<string, string>(Object.entries(JSON.parse(process.env.KEYS ?? "{}")));
const targets = new Map<string, Target>();
const contexts = createContexts();

function targetOf({ target: id, settings }: CallContext): Target {
  const { models } = settings as ModelSettings;
  const endpoint = Object.hasOwn(models, id) ? models[id] : undefined;
  if (!endpoint)
    throw new NucleusError("not_found", `there is no model ${id}. Add it to the service's "models"`);
  const target = targets.get(id) ?? createTarget(id, endpoint, keys.get(id));
  targets.set(id, target);
  return target;
}

const { ops } = model;

export default defineService({
  targets: model.targets,
  ops: {
    complete: {
      ...ops.complete,
      async run(request, call) {
        const target = targetOf(call);
        const conversation = extend(contexts.find(call, request.after), request);
        const { sent, ...completion } = await complete(target, conversation, request, call);
        call.signal.throwIfAborted();
        return { ...completion, context: contexts.keep(call, sent) };
      },
    },
    stage: {
      ...ops.stage,
      async run(request, call) {
        await loadApi(targetOf(call));
        return { context: contexts.keep(call, extend(contexts.find(call, request.after), request)) };
      },
    },
    describe: { ...ops.describe, run: (_, call) => describe(targetOf(call), call.signal) },
  },
});
