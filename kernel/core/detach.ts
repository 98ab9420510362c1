import { NucleusError } from "../../sdk/errors.ts";
import { finish } from "./endings.ts";
import { derive } from "./handles.ts";
import type { KernelOp } from "./kernel-ops.ts";
import { fixedLimits } from "./policy.ts";
import { detachSchema, parse } from "./requests.ts";
import type { Process } from "./state.ts";

const rootOf = (process: Process): Process => (process.parent ? rootOf(process.parent) : process);

/** The call is looked for only among the caller's own, so its id gives no power over another's. */
export const detach: KernelOp = (state, call) => {
  const { call: id } = parse(detachSchema, call.request.args, "args");
  return () => {
    const from = call.caller;
    const root = rootOf(from);
    const moved = from.calls
      .values()
      .find((own) => own.id === id && (own.answerer || own.command) && own.phase === "dispatched");
    const used = moved?.capability;
    if (!moved || used?.terms.service.name !== call.target) {
      throw new NucleusError("not_found", `it has no running call ${id} on that service`);
    }
    if ([...root.calls].filter(({ capability }) => capability?.outlived).length >= fixedLimits.detached) {
      throw new NucleusError("limit", `${root.path} already holds ${fixedLimits.detached} detached calls`);
    }

    return () => {
      if (from !== root) {
        // The call gets a capability of its own, with the same terms, that can be spared when `from` ends.
        const anchor = derive(
          state,
          root,
          { name: used.name, terms: used.terms, parent: used },
          `${id}:detached`,
        );
        used.calls.delete(moved);
        anchor.calls.add(moved);
        from.calls.delete(moved);
        root.calls.add(moved);
        moved.caller = root;
        moved.capability = anchor;
        moved.loans.push(anchor);
        for (const capability of moved.loans) capability.outlived = [];
        state.facts.push({ type: "detach", call: moved, from });
      }
      finish(state, call, { ok: true, value: { to: root.path } });
    };
  };
};
