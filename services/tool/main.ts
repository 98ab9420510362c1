/** Stands around a module that a composition runs `"as": "tool"` or `"catalog"`. It is loaded before that module. */
import { AsyncLocalStorage } from "node:async_hooks";
import { catalogOps } from "../../sdk/catalog.ts";
import { failureOf, NucleusError } from "../../sdk/errors.ts";
import { asService } from "../../sdk/guest/definition.ts";
import type { CallContext, OpDefinition, ServiceDefinition } from "../../sdk/types.ts";
import { fetchFor } from "./fetch.ts";
import { secretsIn } from "./secrets.ts";

const secrets = secretsIn(process.env);
const current = new AsyncLocalStorage<CallContext>();
globalThis.fetch = fetchFor(() => current.getStore(), secrets);
// An error that ends the process goes on the record too.
process.prependListener("uncaughtException", (error) => {
  if (error instanceof Error) error.message = secrets.struckOut(error.message);
});

const guarded = (op: OpDefinition<unknown>): OpDefinition<unknown> => ({
  ...op,
  async run(input, context) {
    try {
      return secrets.struckOut(await current.run(context, () => op.run(input, context)));
    } catch (error) {
      const { code, message } = failureOf(error);
      throw new NucleusError(code, secrets.struckOut(message));
    }
  },
});

const withOps = (service: ServiceDefinition, ops: ServiceDefinition["ops"]): ServiceDefinition => ({
  ...service,
  ops: Object.fromEntries(Object.entries(ops).map(([name, op]) => [name, guarded(op)])),
});

export default {
  tool: (module: unknown) => withOps(asService(module), asService(module).ops),
  catalog: (module: unknown) => withOps({ targets: "name", ops: {} }, catalogOps(asService(module))),
};
