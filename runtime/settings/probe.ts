/** Tries a model's server, through the model service and so on the record, as an agent would reach it. */
import { join } from "node:path";
import { messageOf } from "../../sdk/errors.ts";
import type { Endpoint, ServerModels } from "../../services/model/interface.ts";
import { startAttended } from "../attended.ts";
import { newRunId } from "../run.ts";
import { withUsualKey } from "./models.ts";

/** Someone is waiting, and a mistake is likelier than a bad moment. A server may first have to load the model. */
const patience = { retries: 0, readTimeoutMs: 120_000, totalTimeoutMs: 120_000 };

async function call<Value>(stateFolder: string, id: string, endpoint: Endpoint, op: string, args: object) {
  const { context, close } = await startAttended(
    {
      config: {
        version: 1,
        out: join(stateFolder, "runs", newRunId()),
        services: { model: { use: "model", models: { [id]: { ...withUsualKey(endpoint), ...patience } } } },
        programs: { init: { use: "conversation", project: "/", roots: {} } },
        start: [{ program: "init", grants: { model: { service: "model", ops: [op] } } }],
      },
    },
    stateFolder,
    {},
  );
  try {
    return { value: await context.handle("model").call<Value>(op, id, args) };
  } catch (error) {
    return { error: messageOf(error) };
  } finally {
    await close();
  }
}

export const listModels = (stateFolder: string, endpoint: Endpoint) =>
  call<ServerModels>(stateFolder, "list", endpoint, "describe", {});

/** A list of models shows neither that the key is good nor that the model answers. Gives the fault, if any. */
export async function tryModel(
  stateFolder: string,
  id: string,
  endpoint: Endpoint,
): Promise<string | undefined> {
  const request = { messages: [{ role: "user", text: "Say ok." }], maxOutputTokens: 16 };
  return (await call(stateFolder, id, endpoint, "complete", request)).error;
}
