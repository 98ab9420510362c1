/** Asks a server which models it has. */
import * as z from "zod";
import { withDeadline } from "./deadline.ts";
import { faultOf } from "./exchange.ts";
import { errorFor, Fault } from "./faults.ts";
import type { ServerModels } from "./interface.ts";
import { Line } from "./line.ts";
import { loadApi } from "./load.ts";
import { count } from "./shapes.ts";
import type { Target } from "./target.ts";
import { cleaned, secretOf } from "./text.ts";

/** The window under vLLM's, OpenRouter's, Anthropic's and llama.cpp's names. `n_ctx_train` is not the window. */
const modelSchema = z.object({
  id: z.string(),
  max_model_len: count,
  context_length: count,
  max_input_tokens: count,
  meta: z.object({ n_ctx: count }).optional().catch(undefined),
});
/** Ollama lists no models as null. */
const listSchema = z.object({ data: z.array(modelSchema).nullable() });

export const describe = (target: Target, cancelled: AbortSignal): Promise<ServerModels> =>
  withDeadline(target, cancelled, async ({ signal }) => {
    const api = await loadApi(target);
    const line = new Line(target.readTimeoutMs, signal);
    try {
      const models = listSchema.parse(await api.listModels(target, line.fetch)).data?.map((model) => ({
        name: model.id,
        contextWindow:
          model.max_model_len ||
          model.context_length ||
          model.max_input_tokens ||
          model.meta?.n_ctx ||
          undefined,
      }));
      return { models: cleaned(models ?? [], secretOf(target.key)) };
    } catch (error) {
      const fault = faultOf(error, line);
      throw fault instanceof Fault ? errorFor(fault, target) : fault;
    } finally {
      line.close(false);
    }
  });
