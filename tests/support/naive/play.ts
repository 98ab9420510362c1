/** Runs one random history through the core and the naive model, and throws at the first difference. */
import { advance, initialState } from "../../../kernel/core/index.ts";
import { seed } from "../seed.ts";
import { createDice, randomEvents, randomPolicy } from "./events.ts";
import { createModel } from "./model.ts";
import { mountLevel, tokensOf } from "./rights.ts";
import { kernelShape, kinds } from "./world.ts";

const ids = (capabilities) => capabilities.map(({ id }) => id);

/** A fact in the words of the model's notes. */
function notesOf(fact) {
  const { type } = fact;
  if (type === "revoke") return ids(fact.fallen).map((id) => `fall ${id}`);
  if (type === "start" || type === "grant")
    return [[type, (fact.process ?? fact.holder).path, ...ids(fact.grants)].join(" ")];
  if (type === "grantRefused") return [type];
  return [`${type} ${type === "exit" ? fact.process.path : fact.call.id}`];
}

function kindOf({ type, process, request }) {
  if (type !== "call") return type;
  const service = process.table[request.handle - 1]?.link.service;
  if (request.op in kernelShape.ops) return request.op;
  return service && service.name !== "kernel" ? `call on a ${service.targets}` : "call";
}

function mountsDiffer({ mounts }, { mounted }) {
  return kinds.path.targets.find((path) => {
    const onHost = path === "." ? "/data/" : `/data/${path}/`;
    const access = mounts.findLast((mount) => onHost.startsWith(`${mount.path}/`))?.access ?? "none";
    return (
      access !== ["none", "read", "write"][Math.max(0, ...mounted.map((link) => mountLevel(link, path)))]
    );
  });
}

/**
 * A history has at most 100 operations. `count` is given the kind and outcome of each, and under `result` how
 * each call ended. Gives their number. An event from a process that has ended must do nothing, and is not counted.
 */
export function play(history, count) {
  const dice = createDice(`history ${history}`);
  const policy = randomPolicy(dice);
  const [state, model] = [initialState(policy), createModel(policy)];
  const next = randomEvents(dice, model);
  const real = new Map();
  let operations = 0;

  function step(event) {
    const [kind, isIgnored] = [kindOf(event), event.process?.ended];
    const inCore = { ...event };
    for (const key of ["process", "call", "capability"])
      if (real.has(event[key])) inCore[key] = real.get(event[key]);
    const { facts, outcome } = advance(state, inCore, model.now);
    const [processes, caps] = [model.processes.length, model.caps.length];
    const codes = model.apply(event);
    function agree(what, core, right) {
      if (right.includes(core)) return;
      const shown = JSON.stringify(event, (_, value) => value?.id ?? value?.path ?? value);
      throw new Error(
        `SEED=${seed}, history ${history}, operation ${operations}: ${shown}\n${what} in the core: ${core}\nin the model: ${right.join(" or ")}`,
      );
    }

    const made = event.type === "call" ? facts[0] : undefined;
    const code = made?.refusal?.code ?? (made?.decision === "ask" ? "ask" : (outcome.code ?? "ok"));
    agree("the outcome", code, codes);
    agree("the facts", facts.flatMap(notesOf).sort().join(), [model.notes.toSorted().join()]);

    if (made) real.set(model.calls.at(-1), made.call);
    for (const process of model.processes.slice(processes))
      real.set(
        process,
        facts.find((fact) => fact.type === "start" && fact.process.path === process.path).process,
      );
    for (const cap of model.caps.slice(caps)) real.set(cap, state.capabilities.get(cap.id));
    for (const fact of facts) {
      const call = fact.call && model.calls[fact.call.id.slice("call-".length) - 1];
      if (fact.type === "dispatch" && call.isCommand)
        agree("a path with the wrong access", mountsDiffer(fact.call.command, call), [undefined]);
      if (fact.type !== "result") continue;
      agree(`the result of ${call.id}`, fact.outcome.code ?? "ok", call.codes);
      const cost = `${call.dispatched ? 1 : 0} ${tokensOf(call)} ${Boolean(call.dispatched && (call.answerer?.ready ?? true))}`;
      agree(
        `the calls, tokens and delivery of ${call.id}`,
        `${fact.spent.calls ?? 0} ${fact.spent.tokens ?? 0} ${fact.delivered}`,
        [cost],
      );
      count("result", fact.outcome.code ?? "ok");
      if (call.detached && call.cap.parent.holder.endedAt < model.now) count("result", "outlived");
    }
    agree("live capabilities", state.capabilities.size, [model.caps.filter(({ dead }) => !dead).length]);

    if (isIgnored) return;
    operations++;
    count(kind, code);
  }

  step({ type: "boot" });
  const isRunning = ({ ended, parent, service }) => !ended && !parent && !service;
  while (operations < 99 && model.processes.some(isRunning)) step(next());
  step({ type: "stop", outcome: { ok: false, code: "cancelled", message: "" }, by: "test" });
  return operations;
}
