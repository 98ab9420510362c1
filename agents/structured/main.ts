/** Makes one request of the model for JSON, with thinking off. It holds nothing else. */
import { defineProgram } from "../../sdk/index.ts";
import type { Completion, ModelRequest } from "../../services/model/interface.ts";

type Args = { model: string } & Pick<ModelRequest, "system" | "messages" | "schema">;

export default defineProgram<Args, "model">(async ({ handles, args: { model, ...request } }) => {
  const { json } = await handles.model.call<Completion>("complete", model, { ...request, thinking: false });
  return json;
});
