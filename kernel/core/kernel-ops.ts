/**
 * The kernel's own ops. Each has three stages: read the arguments, check everything, and then
 * invoke, which changes state and cannot fail.
 */
import { NucleusError } from "../../sdk/errors.ts";
import { nameSchema } from "../../sdk/grants.ts";
import type { ServiceInterface } from "../../sdk/protocol.ts";
import { detach } from "./detach.ts";
import { finish } from "./endings.ts";
import { exec } from "./exec.ts";
import { draft, infoOf, installNamed, requireRoom } from "./handles.ts";
import { fixedLimits, type ServicePolicy } from "./policy.ts";
import { chooseName, isolationOf, requireChild, requireRoomForChild, startProcess } from "./processes.ts";
import { parse, recordsSchema, serveSchema, spawnSchema } from "./requests.ts";
import type { Call, Draft, Service, State } from "./state.ts";
import { rootTerms } from "./terms.ts";

/** `asks` is true if something other than the call's own capability wants a person's approval. */
export type Invoke = (() => void) & { asks?: boolean };
export type KernelOp = (state: State, call: Call) => (loans: Draft[]) => Invoke;

export function createService(name: string, shape: ServiceInterface, policy?: ServicePolicy): Service {
  const ops = Object.entries(shape.ops);
  const wildcard = ops.find(([, op]) => op.wildcard)?.[0];
  return { name, targets: shape.targets, ops: new Map(ops), wildcard, policy, crashedAt: [] };
}

const spawn: KernelOp = (state, call) => {
  const { as, args, grants: requests = {} } = parse(spawnSchema, call.request.args ?? {}, "args");
  return (loans) => {
    const { caller: parent, target: program } = call;
    const grants = [...draft(state, parent, requests, "delegate"), ...loans];
    const isolation = isolationOf(state, program);
    const name = chooseName(state, parent, program, as);
    requireRoom(state, new Map(), grants);
    requireRoomForChild(state, parent, isolation);
    return () => {
      const { path } = startProcess(state, { name, program, isolation, parent, grants, args, call });
      finish(state, call, { ok: true, value: { name, process: path } });
    };
  };
};

const serve: KernelOp = (state, call) => {
  const name = parse(nameSchema, call.target, "target");
  const { interface: shape, child } = parse(serveSchema, call.request.args, "args");
  return () => {
    const { caller } = call;
    const answerer = child ? requireChild(caller, child) : caller;
    if (state.services.has(name))
      throw new NucleusError("exists", `there is already a service named ${name}`);
    const service = createService(name, shape);
    const terms = rootTerms(
      service,
      { ops: [...service.ops.keys()], delegate: fixedLimits.chain },
      state.now,
    );
    requireRoom(state, caller.named, [{ name, terms }]);
    return () => {
      const root = installNamed(state, caller, { name, terms });
      service.answerer = answerer;
      answerer.serving.add(root);
      state.services.set(name, service);
      state.facts.push({ type: "grant", holder: caller, by: caller, grants: [root] });
      finish(state, call, { ok: true, value: infoOf(root) });
    };
  };
};

/** The target is a path below the caller, so no other process's transcript can be named. */
const records: KernelOp = (state, call) => {
  parse(recordsSchema, call.request.args ?? {}, "args");
  return () => {
    if (!state.paths.has(`${call.caller.path}/${call.target}`)) {
      throw new NucleusError("denied", "the target is not one of its descendants");
    }
    return () => state.facts.push({ type: "dispatch", call });
  };
};

export const kernelOps: ReadonlyMap<string, KernelOp> = new Map(
  Object.entries({ spawn, exec, serve, detach, records }),
);
