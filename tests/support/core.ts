/** Drives the pure core directly, with a clock that the test moves. */
import { advance, initialState } from "../../kernel/core/index.ts";
import { defaultCommandLimits, defaultLimits } from "../../kernel/core/policy.ts";

const ops = {
  read: { readOnly: true },
  write: {},
  list: { readOnly: true },
  rename: { otherTargets: ["to"], subtree: true },
};

/** The root holds `grant` on a path service as handle 1, and every kernel op as handle 2. */
export function policyOf(grant = {}, limits = {}, serviceGrants = {}) {
  const service = { targets: "path", ops, isolation: "process", reserved: [], grants: {} };
  return {
    services: {
      fs: {
        ...service,
        grants: serviceGrants,
        mount: { root: "/data", readOps: ["read", "list"], protect: [".git"] },
      },
      other: { ...service },
    },
    programs: { p: { isolation: "process" }, i: { isolation: "isolate" } },
    commands: { toolchains: [], env: [], limits: defaultCommandLimits },
    limits: { ...defaultLimits, ...limits },
    start: [
      {
        program: "p",
        grants: {
          work: { service: "fs", ops: Object.keys(ops), ...grant },
          kernel: { service: "kernel", ops: ["spawn", "serve", "records", "exec", "detach"], delegate: 99 },
        },
      },
    ],
  };
}

export const boot = (...options) => bootWith(policyOf(...options));

export function bootWith(policy) {
  const state = initialState(policy);
  const clock = { now: 0 };
  const step = (event) => advance(state, event, clock.now);

  /** `code` is the refusal's, or else the decision. */
  function call(process, handle, op, target, more = {}) {
    const { facts } = step({ type: "call", process, request: { handle, op, target, ...more } });
    const [{ call, decision, refusal }] = facts;
    const started = facts.find(({ type }) => type === "start")?.process;
    return { call, code: refusal?.code ?? decision, reason: refusal?.message, started, facts };
  }
  const spawn = (process, grants, { program = "p", lend, as } = {}) =>
    call(process, process.named.get("kernel").handle, "spawn", program, { args: { grants, as }, lend });
  const results = ({ facts }) =>
    facts.filter(({ type }) => type === "result").map(({ outcome }) => outcome.code ?? "ok");
  return { root: step({ type: "boot" }).facts[0].process, state, clock, step, call, spawn, results };
}
