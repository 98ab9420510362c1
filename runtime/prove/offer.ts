/** The `prover` service of a conversation. Each search is a run of its own, so nothing starts until one is asked for. */
import { once } from "node:events";
import { type SearchAnswer, searchRequestSchema } from "../../agents/prover/interface.ts";
import { messageOf, NucleusError } from "../../sdk/errors.ts";
import type { ProgramContext } from "../../sdk/types.ts";
import type { Completion } from "../../services/model/interface.ts";
import type { Surroundings } from "../chat/plan.ts";
import { lemmasOf } from "./outline.ts";

export async function offerProver(
  context: ProgramContext,
  { stateFolder, settings }: Surroundings,
  leanProject?: string,
): Promise<void> {
  /** A search takes every core, so they take turns. */
  let latest = Promise.resolve();
  await context.serve("prover", {
    targets: "name",
    ops: {
      search: {
        input: searchRequestSchema,
        async run({ text, theorem, model, timeout, resume }, { lent, signal }): Promise<SearchAnswer> {
          const { model: handle } = lent;
          // The caller's own handle pays for each request, and asks if it is meant to.
          const relay =
            handle && model !== undefined
              ? {
                  model,
                  complete: (request: unknown, signal: AbortSignal) =>
                    handle.call<Completion>("complete", model, request, { signal }),
                }
              : undefined;
          const [before, mine] = [latest, Promise.withResolvers<void>()];
          latest = before.then(() => mine.promise);
          try {
            await Promise.race([before, once(signal, "abort")]);
            signal.throwIfAborted();
            const { openProver } = await import("./prover.ts");
            const options = { stateDir: stateFolder, noModel: !relay, relay, timeout, resume, leanProject };
            await using prover = await openProver(options, [], settings);
            const { proof, reason, warning, tree } = await prover.prove({ text, theorem }, () => {}, signal);
            return { proof, reason, warning, lemmas: lemmasOf(tree).slice(0, 20), records: prover.out };
          } catch (error) {
            throw new NucleusError("failed", messageOf(error));
          } finally {
            mine.resolve();
          }
        },
      },
    },
  });
}
