/** Random policies and events, drawn from the model's state so that most are worth making. */
import { defaultCommandLimits, defaultLimits } from "../../../kernel/core/policy.ts";
import { randomFor } from "../seed.ts";
import { allowsTarget } from "./rights.ts";
import { kernelShape, kinds, programs, servedShape, services } from "./world.ts";

/** Xorshift, since a hash for each number would cost more than the kernel does. */
export function createDice(name) {
  let state = (randomFor(name)() * 2 ** 32) | 1;
  function below(count) {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * count);
  }
  const oneIn = (count) => below(count) === 0;
  const pick = (list) => list[below(list.length)];
  /** One that passes `test`, but for now and then. */
  const mostly = (list, test) => (!oneIn(12) && pick(list.filter(test))) || pick(list);
  return { below, oneIn, pick, mostly };
}

function restrictions({ below, oneIn, pick }, { targets, ops }, rarity) {
  const entry = () => pick([...kinds[targets].entries.keys()].slice(0, targets === "path" ? 7 : 99));
  const op = () => (oneIn(20) ? "nope" : pick(Object.keys(ops)));
  const fields = {
    ops: () => Object.keys(ops).filter(() => !oneIn(4)),
    scope: () => [entry(), entry(), entry()],
    except: () => [entry()],
    ask: () => [op()],
    budget: () => (oneIn(2) ? { calls: below(6) } : { tokens: below(12) }),
    ttlMs: () => below(12),
  };
  const chosen = {};
  for (const name in fields) if (oneIn(rarity)) chosen[name] = fields[name]();
  return chosen;
}

export function randomPolicy(dice) {
  const grants = () =>
    Object.fromEntries(
      Object.entries({ kernel: kernelShape, ...services }).map(([service, shape]) => {
        const { ask, ...rest } = restrictions(dice, shape, service === "kernel" ? 30 : 7);
        const whole = { service, ops: Object.keys(shape.ops), delegate: 1 + dice.below(4) };
        return [service, { ...whole, ...rest, ask: ask?.filter((op) => shape.ops[op]) }];
      }),
    );
  const tight = { handles: 4, processes: 4, sandboxes: 4, spawns: 5, depth: 2 + dice.below(2) };
  const limits = { ...defaultLimits };
  for (const name in tight) if (dice.oneIn(5)) limits[name] = tight[name];
  const start = [{ program: "p", grants: grants() }];
  if (dice.oneIn(3)) start.push({ program: "i", as: "second", grants: grants() });
  return {
    services,
    programs,
    start,
    limits,
    commands: { toolchains: [], env: [], limits: defaultCommandLimits },
  };
}

/** Gives a function that draws the next event. It moves the model's clock too. */
export function randomEvents(dice, model) {
  const { below, oneIn, pick, mostly } = dice;
  const isLive = ({ dead }) => !dead;
  const isOn = (name) => (cap) => isLive(cap) && cap.link.service.name === name;
  const anyHandle = (process, test) => (oneIn(40) ? undefined : mostly(process.table, test));
  const actor = (test = () => true) => mostly(model.processes, (process) => !process.ended && test(process));
  const childOf = (parent) =>
    mostly(model.processes, (each) => each.parent === parent && (!each.ended || oneIn(3)));
  const aParent = () => actor((process) => model.processes.some(({ parent }) => parent === process));
  const aCall = (test) => mostly(model.calls, (call) => !call.over && test(call));

  function handles(process, count, { hops, test = isLive, prefix = "h" } = {}) {
    const requests = {};
    for (let index = 0; index < count; index++) {
      const cap = anyHandle(process, test);
      const delegate = oneIn(25) ? below(3) : hops ? Math.max(0, (cap?.link.delegate ?? 0) - 1) : 0;
      const narrowing = cap && restrictions(dice, cap.link.service, 9);
      requests[prefix + below(5)] = { from: cap?.handle ?? 99, ...narrowing, delegate };
      if (oneIn(150)) requests.misspelt = { from: 1, scop: [] };
    }
    return requests;
  }

  function call(process, cap, fields) {
    const request = { handle: cap?.handle ?? pick([0, 1.5, 99]), ...fields };
    if (oneIn(25)) request.input = true;
    if (oneIn(60)) request.congestion = "it has too much in flight";
    if (oneIn(40)) request.lend ??= handles(process, 1);
    return { type: "call", process, request };
  }

  function kernelCall(op, fieldsOf, test = () => true) {
    const process = actor((each) => each.table.some(isOn("kernel")) && test(each));
    const cap = anyHandle(process, isOn("kernel"));
    const fields = { op, ...fieldsOf(process, cap) };
    if (cap && cap.link.service.name !== "kernel") return draws.call();
    if (oneIn(60)) fields.args = { ...fields.args, unknown: true };
    return call(process, cap, fields);
  }

  const draws = {
    call() {
      const process = actor(({ table }) => table.some(isLive));
      const cap = anyHandle(process, (each) => isLive(each) && !isOn("kernel")(each));
      if (!cap || cap.link.service.name === "kernel") return call(process, cap, { op: "nope", target: "p" });
      const { targets, odd } = kinds[cap.link.service.targets];
      const target = () =>
        oneIn(12)
          ? pick(Object.keys(odd))
          : ([pick(targets)].find((each) => allowsTarget(cap.link, each)) ?? pick(targets));
      const op = oneIn(20) ? "nope" : pick(Object.keys(cap.link.service.ops));
      const args = op === "rename" && !oneIn(20) ? { to: target() } : undefined;
      return call(process, cap, {
        op,
        target: target(),
        args,
        lend: oneIn(3) ? handles(process, 1 + below(2)) : undefined,
      });
    },
    spawn: () =>
      kernelCall("spawn", (process, cap) => {
        const grants = handles(process, below(3), {
          hops: true,
          test: (each) => isLive(each) && each.link.delegate,
        });
        const lend = handles(process, below(2), { prefix: oneIn(3) ? "h" : "l" });
        if (cap && !oneIn(5)) lend.kernel = { from: cap.handle };
        const as = oneIn(5) ? pick(["x", "p-2"]) : undefined;
        return { target: oneIn(25) ? "none" : pick(["p", "i"]), args: { as, grants }, lend };
      }),
    exec: () =>
      kernelCall("exec", (process) => ({
        target: oneIn(25) ? "-sh" : "sh",
        lend: handles(process, below(4), { test: (cap) => isOn("fs")(cap) || isOn("web")(cap) }),
      })),
    serve: () =>
      kernelCall("serve", () => ({
        target: oneIn(8) ? pick(["fs", "p/p"]) : pick(["s1", "s2"]),
        args: { interface: servedShape, child: oneIn(2) ? pick(["p", "i", "x"]) : undefined },
      })),
    records: () => kernelCall("records", () => ({ target: pick(["p", "i", "x", "p/p"]) })),
    detach: () =>
      kernelCall(
        "detach",
        (process) => {
          const moved = aCall(({ caller }) => caller === process);
          const target = oneIn(12) ? "fs" : (moved?.cap?.link.service.name ?? "fs");
          return { target, args: { call: moved?.id ?? "call-0" } };
        },
        (process) => process.parent && model.calls.some(({ caller, over }) => caller === process && !over),
      ),
    grant() {
      const process = aParent();
      const grants = handles(process, 1 + below(2), { hops: true });
      return { type: "grant", process, child: childOf(process).name, grants };
    },
    revoke() {
      const process = aParent();
      const child = childOf(process);
      return {
        type: "revoke",
        process,
        child: oneIn(20) ? "p/p" : child.name,
        name: pick(child.table)?.name ?? "h0",
      };
    },
    kill() {
      const process = aParent();
      return { type: "kill", process, child: oneIn(20) ? "p/p" : childOf(process).name };
    },
    ready: () => ({ type: "ready", process: actor(({ ready }) => !ready) }),
    end() {
      const process = actor(({ parent, service }) => parent || service);
      return (
        (process.parent || process.service || oneIn(10)) && {
          type: "end",
          process,
          outcome: { ok: true },
          by: "test",
        }
      );
    },
    /** Ends a service as soon as it has started, so that it comes to be refused a start. */
    crash() {
      const process = model.processes.findLast(({ service, ended }) => service?.name === "fs" && !ended);
      return (
        process && { type: "end", process, outcome: { ok: false, code: "failed", message: "" }, by: "test" }
      );
    },
    decide() {
      const asked = aCall(({ dispatched }) => !dispatched);
      const worthIt = asked && ((!asked.over && !asked.dispatched) || oneIn(6));
      return worthIt && { type: "decide", call: asked, verdict: { approved: !oneIn(4), by: "test" } };
    },
    reserve() {
      const made = aCall(({ dispatched }) => dispatched);
      return (
        made && { type: "reserve", call: made, amounts: oneIn(25) ? { calls: 1 } : { tokens: below(8) } }
      );
    },
    /** A service can report a cost until it has answered, even after a cancellation. */
    spend() {
      const owed = model.calls.filter(({ answerer, answered }) => answerer && !answered);
      const made = mostly(owed, ({ held }) => held > 0);
      return (
        made && { type: "spend", call: made, amounts: { tokens: below(6), ...(oneIn(9) && { calls: 3 }) } }
      );
    },
    finish() {
      const made = aCall(() => true);
      const code = pick([undefined, undefined, "cancelled", "timeout", "failed"]);
      const answered = made?.dispatched && (!code || code === "failed");
      return (
        made && {
          type: "finish",
          call: made,
          outcome: code ? { ok: false, code, message: "" } : { ok: true },
          answered,
        }
      );
    },
    expire() {
      model.now += oneIn(40) ? 10_000 : below(3);
      const timed = (cap) => isLive(cap) && (cap.link.ttlMs >= 0 || cap.call?.detached);
      return { type: "expire", capability: mostly(model.caps, timed) };
    },
    withdraw() {
      const cap = mostly(
        model.caps,
        (each) => isLive(each) && (each.parent || each.holder.service || oneIn(9)),
      );
      return (cap.parent || oneIn(3)) && { type: "withdraw", capability: cap.id, by: "test" };
    },
  };

  const weights = {
    call: 14,
    spawn: 5,
    exec: 3,
    detach: 3,
    grant: 3,
    reserve: 4,
    spend: 3,
    finish: 4,
    decide: 4,
  };
  Object.assign(weights, { revoke: 2, expire: 2, crash: oneIn(6) ? 12 : 0 });
  const deck = Object.keys(draws).flatMap((kind) => Array(weights[kind] ?? 1).fill(draws[kind]));
  return () => {
    for (;;) {
      const event = pick(deck)();
      if (event) return event;
    }
  };
}
