/** The `prover` service of a conversation. Each search is a run of its own, so nothing starts until one is asked for. */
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
  let isBusy = false;
  await context.serve("prover", {
    targets: "name",
    ops: {
      search: {
        input: searchRequestSchema,
        async run({ text, theorem, model, timeout, resume }, { lent, signal }): Promise<SearchAnswer> {
          if (isBusy) throw new NucleusError("limit", "another search is running. Wait for it");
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
          isBusy = true;
          try {
            const { openProver } = await import("./prover.ts");
            const options = { stateDir: stateFolder, noModel: !relay, relay, timeout, resume, leanProject };
            await using prover = await openProver(options, [], settings);
            const { proof, reason, warning, tree } = await prover.prove({ text, theorem }, () => {}, signal);
            return { proof, reason, warning, lemmas: lemmasOf(tree).slice(0, 20), records: prover.out };
          } catch (error) {
            throw new NucleusError("failed", messageOf(error));
          } finally {
            isBusy = false;
          }
        },
      },
    },
  });
}
