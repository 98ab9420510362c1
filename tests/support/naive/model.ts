/**
 * A naive model of the kernel's core, which imports nothing of it. It keeps flat lists and no counters. An event
 * marks what it ends, and `settle` then applies the rules to everything until nothing changes.
 */
import { endingsOf, falls, outlived } from "./endings.ts";
import {
  allowsOp,
  allowsTarget,
  ancestry,
  asksFor,
  conferred,
  hasExpired,
  hasRoomFor,
  holdsAnExcept,
  isUsedUp,
  narrowed,
  normal,
  Refusal,
  refuseIf,
} from "./rights.ts";
import { kernelShape, servedShape } from "./world.ts";

const rootOf = (process) => (process.parent ? rootOf(process.parent) : process);

export function createModel({ services: shapes, programs, limits, start: starts }) {
  const model = { now: 0, processes: [], caps: [], calls: [], notes: [] };
  const { processes, caps, calls } = model;
  const note = (...words) => model.notes.push(words.join(" "));
  const services = Object.fromEntries(
    Object.entries({ ...shapes, kernel: kernelShape }).map(([name, shape]) => [name, { ...shape, name }]),
  );
  const living = () => processes.filter(({ ended }) => !ended);
  const named = (holder) => caps.filter((cap) => cap.holder === holder && !cap.call && !cap.dead);
  /** By path, since a service that has started again shares its children's names with its earlier self. */
  const childrenOf = (parent, name) =>
    processes.filter((each) => each.parent?.path === parent.path && each.name === name && !each.command);

  function hold(holder, fields) {
    const id = fields.call
      ? `${fields.call.id}.${fields.name}`
      : `cap-${caps.filter((cap) => !cap.call).length + 1}`;
    const cap = { id, holder, handle: holder?.table.length + 1, ...fields };
    holder?.table.push(cap);
    caps.push(cap);
    return cap;
  }

  function start(fields, grants) {
    const path = fields.parent ? `${fields.parent.path}/${fields.name}` : fields.name;
    const process = { ...fields, path, table: [], ready: !fields.service };
    processes.push(process);
    note("start", path, ...grants.map((grant) => hold(process, grant).id));
  }

  function rootGrant(name, grant, service = services[grant.service]) {
    const except = [...(service.reserved ?? []), ...(grant.except ?? [])];
    return { name, link: { ...grant, service, except, bornAt: model.now, calls: [] } };
  }
  const mint = (grants) => Object.entries(grants).map(([name, grant]) => rootGrant(name, grant));

  /** A process remembers only so many of its dead handles. */
  const mayHaveForgotten = ({ table }) => table.filter(({ dead }) => dead).length > limits.handles;

  function live(process, handle) {
    const cap = process.table[handle - 1];
    refuseIf(!cap, "bad_handle");
    if (cap.dead) throw new Refusal(cap.dead, ...(mayHaveForgotten(process) ? ["revoked"] : []));
    refuseIf(hasExpired(cap.link, model.now), "expired");
    return cap;
  }

  const requireWellFormed = (requests = {}) =>
    refuseIf(
      Object.values(requests).some((request) => "scop" in request),
      "invalid",
    );

  const passOn = (giver, requests, loan) =>
    Object.entries(requests ?? {}).map(([name, request]) => {
      const parent = live(giver, request.from);
      return { name, parent, link: narrowed(parent.link, request, loan, model.now) };
    });

  function requireRoom(held, more) {
    const names = [...held, ...more].map(({ name }) => name);
    refuseIf(new Set(names).size < names.length, "exists");
    refuseIf(names.length > limits.handles, "limit");
  }

  const treeOf = (process) => processes.filter((each) => rootOf(each) === rootOf(process));
  const hostsIsolates = (process) => processes.some((each) => each.parent === process && each.isolate);
  function sandboxesOf(process) {
    const tree = treeOf(process).filter(({ ended }) => !ended);
    const own = tree.filter(({ isolate, command, parent }) => !command && !(isolate && parent));
    const commands = calls.filter((call) => call.isCommand && !call.over && tree.includes(call.caller));
    return own.length + tree.filter(hostsIsolates).length + commands.length;
  }

  function requireRoomForChild(parent, sandboxes) {
    const tree = treeOf(parent);
    refuseIf(ancestry(parent).length >= limits.depth || tree.length > limits.spawns, "limit");
    refuseIf(tree.filter(({ ended }) => !ended).length >= limits.processes, "limit");
    refuseIf(sandboxesOf(parent) + sandboxes > limits.sandboxes, "limit");
  }

  function runningChild(parent, name) {
    const [child] = childrenOf(parent, name);
    refuseIf(!child || child.ended, "not_found");
    return child;
  }

  function end(call, ...codes) {
    Object.assign(call, { over: true, codes });
    note("result", call.id);
  }

  const charge = (call, links) => {
    for (const link of new Set(links.flatMap(ancestry))) link.calls.push(call);
  };

  /** Each checks, and gives what carries the call out. */
  const kernelOps = {
    spawn(call, { as, grants: requests }, loans) {
      const { caller: parent, target: program } = call;
      const grants = [...passOn(parent, requests, false), ...loans];
      refuseIf(!programs[program], "not_found");
      refuseIf(as && childrenOf(parent, as).length > 0, "exists");
      let name = as ?? program;
      for (let suffix = 2; childrenOf(parent, name).length > 0; suffix++) name = `${program}-${suffix}`;
      const isolate = programs[program].isolation === "isolate";
      requireRoom([], grants);
      requireRoomForChild(parent, isolate && hostsIsolates(parent) ? 0 : 1);
      return () => {
        start({ name, parent, isolate }, grants);
        end(call, "ok");
      };
    },

    serve(call, { child }) {
      const { caller, target: name } = call;
      const answerer = child ? runningChild(caller, child) : caller;
      refuseIf(services[name] || caps.some((cap) => cap.serves === name && !cap.dead), "exists");
      const service = { ...servedShape, name, answerer };
      const root = rootGrant(name, { ops: Object.keys(service.ops), delegate: 64 }, service);
      requireRoom(named(caller), [root]);
      return () => {
        note("grant", caller.path, hold(caller, { ...root, serves: name }).id);
        end(call, "ok");
      };
    },

    records({ id, caller, target }) {
      refuseIf(!processes.some(({ path }) => path === `${caller.path}/${target}`), "denied");
      return () => note("dispatch", id);
    },

    detach(call, { call: id }) {
      const moved = calls.find((each) => each.id === id && each.caller === call.caller && !each.over);
      refuseIf(!moved?.answerer && !moved?.isCommand, "not_found");
      refuseIf(moved.cap.link.service.name !== call.target, "not_found");
      return () => {
        if (call.caller.parent) {
          const { cap: parent } = moved;
          moved.cap = hold(undefined, { id: `${id}:detached`, parent, link: parent.link, call: moved });
          Object.assign(moved, { caller: rootOf(call.caller), detached: true });
          note("detach", id);
        }
        end(call, "ok");
      };
    },

    exec(call, _, loans) {
      const on = (service) => loans.filter(({ link }) => link.service === service);
      const [mounted, web] = [on(services.fs), on(services.web)];
      refuseIf(mounted.length + web.length < loans.length, "invalid");
      refuseIf(
        mounted.some(({ link }) => isUsedUp(link)),
        "exhausted",
      );
      refuseIf(sandboxesOf(call.caller) >= limits.sandboxes, "limit");
      const routes = web.filter(({ link }) => conferred(link).length > 0);
      if (routes.length > 0) requireRoomForChild(call.caller, 0);
      function invoke() {
        const held = loans.map((loan) => hold(undefined, { ...loan, call }));
        Object.assign(call, { isCommand: true, loans: held, mounted: mounted.map(({ link }) => link) });
        charge(call, call.mounted);
        note("dispatch", call.id);
        if (routes.length === 0) return;
        const grants = routes.map(({ name, link }) => ({
          name,
          parent: held.find((loan) => loan.name === name),
          link: { service: link.service, parent: link, ops: conferred(link), approved: true, calls: [] },
        }));
        start({ name: call.id.replace("call", "_proxy"), parent: call.caller, command: call }, grants);
      }
      const asks = loans.some(({ link }) => conferred(link).some((op) => asksFor(link, op)));
      return Object.assign(invoke, { asks });
    },
  };

  const answererOf = (service) => service.answerer ?? living().find((each) => each.service === service);

  function handOver(call, service, loans) {
    if (!answererOf(service)) {
      service.standing ??= mint(service.grants);
      start(
        { name: `_services/${service.name}`, service },
        service.standing.filter(({ link }) => !link.withdrawn),
      );
    }
    call.answerer = answererOf(service);
    for (const loan of loans) hold(call.answerer, { ...loan, call });
    note("dispatch", call.id);
  }

  function check(call) {
    const { handle, op, target, args = {}, lend, input, congestion } = call.request;
    call.cap = live(call.caller, handle);
    const { link } = call.cap;
    const { service } = link;
    requireWellFormed(lend);
    call.target = normal(link, target);
    const targets = [call.target, ...(op === "rename" && service.ops[op] ? [normal(link, args.to)] : [])];
    const kernelOp = service === services.kernel && kernelOps[op];
    if (kernelOp) {
      requireWellFormed(args.grants);
      refuseIf("unknown" in args, "invalid");
      refuseIf(op === "exec" ? target[0] === "-" : input || (lend && op !== "spawn"), "invalid");
      refuseIf(op === "serve" && !/^[a-z][\w-]*$/.test(target), "invalid");
    }

    refuseIf(!allowsOp(link, op) || !targets.every((each) => allowsTarget(link, each)), "denied");
    refuseIf(targets.length > 1 && targets.some((each) => holdsAnExcept(link, each)), "denied");
    const loans = passOn(call.caller, lend, true);
    const invoke = kernelOp ? kernelOp(call, args, loans) : () => handOver(call, service, loans);
    const asks = asksFor(link, op) || invoke.asks;
    refuseIf(asks && input, "denied");
    refuseIf(isUsedUp(link), "exhausted");
    refuseIf(congestion, "limit");
    const crashes = processes.filter((each) => each.service === service && model.now - each.endedAt < 10_000);
    refuseIf(!answererOf(service) && crashes.length >= 5, "unavailable");
    const dispatch = () => {
      call.dispatched = true;
      charge(call, [link]);
      invoke();
    };
    return { asks, dispatch };
  }

  function exit(process) {
    Object.assign(process, { ended: true, endedAt: model.now });
    note("exit", process.path);
  }

  function settle() {
    const open = calls.filter(({ over }) => !over);
    for (let before = -1; before < model.notes.length; ) {
      before = model.notes.length;
      for (const process of living())
        if (process.command ? process.command.over : process.parent?.ended) exit(process);
      for (const cap of caps) {
        if (cap.dead || !falls(cap)) continue;
        cap.dead = hasExpired(cap.link, model.now) ? "expired" : "revoked";
        note("fall", cap.id);
      }
      for (const call of open) if (!call.over && endingsOf(call).length > 0) end(call);
    }
    for (const call of open) if (call.over) call.codes = endingsOf(call);
  }

  const events = {
    boot() {
      for (const { program, as = program, grants } of starts.toSorted((a, b) => !a.as - !b.as))
        start({ name: as, isolate: programs[program].isolation === "isolate" }, mint(grants));
    },
    call({ process, request }) {
      const call = { id: `call-${calls.length + 1}`, caller: process, request, held: 0, over: true };
      calls.push(call);
      note("call", call.id);
      const { asks, dispatch } = check(call);
      call.over = false;
      if (!asks) dispatch();
      return asks ? "ask" : "ok";
    },
    decide({ call, verdict }) {
      refuseIf(call.over || call.dispatched, "not_found");
      note("approval", call.id);
      try {
        refuseIf(!verdict.approved, "rejected");
        check(call).dispatch();
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        end(call, ...error.codes);
      }
    },
    grant({ process, child: name, grants: requests }) {
      try {
        requireWellFormed(requests);
        const grants = passOn(process, requests, false);
        const child = runningChild(process, name);
        requireRoom(named(child), grants);
        note("grant", child.path, ...grants.map((grant) => hold(child, grant).id));
      } catch (error) {
        note("grantRefused");
        throw error;
      }
    },
    revoke({ process, child: childName, name }) {
      const [child] = childrenOf(process, childName);
      refuseIf(!child, "not_found");
      const held = named(child).find((cap) => cap.name === name);
      if (held) held.cut = true;
      else if (child.ended) {
        const cameThrough = (cap) =>
          outlived(cap).gone.some((old) => old.holder === child && old.name === name);
        for (const cap of caps) if (!cap.dead && cap.call?.detached && cameThrough(cap)) cap.cut = true;
      } else {
        refuseIf(!child.table.some((cap) => cap.dead && cap.name === name), "not_found");
        if (mayHaveForgotten(child)) throw new Refusal("ok", "not_found");
      }
    },
    kill({ process, child: name }) {
      const [child] = childrenOf(process, name);
      refuseIf(!child, "not_found");
      if (!child.ended) exit(child);
    },
    ready({ process }) {
      process.ready = true;
    },
    reserve({ call, amounts }) {
      refuseIf(call.over || !call.dispatched, "cancelled");
      note("reserve", call.id);
      refuseIf("calls" in amounts, "invalid");
      refuseIf(!hasRoomFor(call.cap.link, amounts.tokens), "exhausted");
      call.held += amounts.tokens;
    },
    spend({ call, amounts: { tokens } }) {
      note("spend", call.id);
      call.held = Math.max(0, call.held - tokens);
      call.reported = (call.reported ?? 0) + tokens;
    },
    finish({ call, outcome, answered }) {
      if (call.over) return;
      call.answered = answered;
      if (answered && call.reported !== undefined) call.held = 0;
      end(call, outcome.code ?? "ok");
    },
    end: ({ process }) => exit(process),
    expire({ capability: cap }) {
      if (!cap.dead && hasExpired(cap.link, model.now)) cap.cut = true;
    },
    withdraw({ capability: id }) {
      const cap = caps.find((each) => each.id === id && !each.dead);
      refuseIf(!cap, "not_found");
      cap.cut = true;
      if (!cap.parent) cap.link.withdrawn = true;
    },
    stop() {
      for (const process of living()) if (!process.parent && !process.service) exit(process);
      settle();
      for (const process of living()) if (!process.parent) exit(process);
    },
  };

  /** Gives the codes that would be right for the event. `notes` then lists all that must have happened. */
  function apply(event) {
    model.notes = [];
    if (event.process?.ended) return ["ok"];
    try {
      const code = events[event.type](event) ?? "ok";
      settle();
      return [code];
    } catch (error) {
      if (error instanceof Refusal) return error.codes;
      throw error;
    }
  }

  return Object.assign(model, { apply });
}
