/** Random histories, run through the core and through a model that caches nothing and walks every ancestry. */
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { boot } from "./support/core.ts";

const allOps = ["read", "write", "list"];
const path = fc.array(fc.constantFrom("a", "ab"), { maxLength: 3 }).map((parts) => parts.join("/") || ".");
const rarely = (arbitrary) =>
  fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, { weight: 1, arbitrary });
const narrowing = fc.record({
  ops: rarely(fc.subarray(allOps)),
  scope: rarely(fc.array(path, { minLength: 1, maxLength: 2 })),
  except: rarely(fc.array(path, { maxLength: 1 })),
  ask: rarely(fc.subarray(allOps, { maxLength: 1 })),
  budget: rarely(fc.record({ calls: fc.nat(3) })),
  ttlMs: rarely(fc.nat(6)),
  delegate: fc.option(fc.nat(4), { nil: undefined }),
});
const kinds = [
  "spawn",
  "spawn",
  "lend",
  "grant",
  "grant",
  "call",
  "call",
  "call",
  "call",
  "answer",
  "revoke",
  "exit",
  "tick",
];
const action = fc.record({
  kind: fc.constantFrom(...kinds),
  who: fc.nat(50),
  which: fc.nat(50),
  other: fc.nat(50),
  op: fc.constantFrom(...allOps),
  target: path,
  narrowing,
});

const under = (outer, inner) => outer === "." || `${inner}/`.startsWith(`${outer}/`);
const ancestry = (cap) => (cap ? [cap, ...ancestry(cap.parent)] : []);
const nearest = (cap, field) => ancestry(cap).find((link) => link[field])[field];
const isAlive = (process) => !process || (!process.exited && isAlive(process.parent));
const isGone = (cap) => ancestry(cap).some((link) => link.revoked || !isAlive(link.holder));
const hasExpired = (cap, now) => ancestry(cap).some((link) => now >= link.bornAt + link.ttlMs);

function deadCode(cap, now) {
  if (!cap) return "bad_handle";
  if (isGone(cap)) return cap.expiredFirst ? "expired" : "revoked";
  return hasExpired(cap, now) ? "expired" : undefined;
}

function modelCall(cap, op, target, now) {
  const chain = ancestry(cap);
  const permits = (link) =>
    (link.ops?.includes(op) ?? true) &&
    (link.scope?.some((entry) => under(entry, target)) ?? true) &&
    !link.except?.some((entry) => under(entry, target));
  if (deadCode(cap, now)) return deadCode(cap, now);
  if (!chain.every(permits)) return "denied";
  if (chain.some((link) => link.used >= link.budget?.calls)) return "exhausted";
  if (chain.some((link) => link.ask?.includes(op))) return "ask";
  for (const link of chain) link.used++;
  return "allow";
}

function modelDerive(cap, { ops = [], scope = [], delegate = 0 }, lending, now) {
  if (deadCode(cap, now)) return deadCode(cap, now);
  const hopsFit = lending ? delegate === 0 : delegate < (cap.delegate ?? 0);
  const opsFit = ops.every((op) => nearest(cap, "ops").includes(op));
  const scopeFits = scope.every((entry) => nearest(cap, "scope").some((outer) => under(outer, entry)));
  return hopsFit && opsFit && scopeFits ? "allow" : "denied";
}

function play(actions, seen) {
  const rootGrant = { ops: allOps, scope: ["."], delegate: 4, budget: { calls: 25 } };
  const { root, call, step, clock } = boot(rootGrant, { depth: 99, sandboxes: 999 });
  const processes = [{ real: root, caps: new Map(), kernel: 2, next: 3 }];
  const add = (holder, fields) =>
    holder.caps.set(holder.next++, { ...fields, holder, used: 0, bornAt: clock.now });
  processes[0].caps.set(1, { ...rootGrant, holder: processes[0], used: 0 });
  let open = [];

  for (const [index, { kind, who, which, other, op, target, narrowing }] of actions.entries()) {
    const living = processes.filter(isAlive);
    const actor = living[who % living.length];
    const handles = [...actor.caps.keys()];
    const handle = which % 10 === 9 ? 99 : handles[which % handles.length];
    const cap = actor.caps.get(handle);
    const children = living.filter(({ parent }) => parent === actor);
    const child = children[other % children.length];
    const name = `h${index}`;
    const request = { [name]: { from: handle, ...narrowing } };
    const agree = (actual, expected) => {
      expect(actual).toBe(expected);
      seen.add(`${kind} ${expected}`);
      return expected === "allow";
    };
    for (const held of living.flatMap(({ caps }) => [...caps.values()])) {
      if (!isGone(held)) held.expiredFirst = hasExpired(held, clock.now);
    }

    if (kind === "call") {
      const made = call(actor.real, handle, op, target);
      agree(made.code, modelCall(cap, op, target, clock.now));
      if (["allow", "ask"].includes(made.code)) open.push({ real: made.call, cap });
    } else if (kind === "spawn" || kind === "lend") {
      const kernel = { kernel: { from: actor.kernel } };
      const more =
        kind === "lend" ? { lend: { ...request, ...kernel } } : { args: { grants: request }, lend: kernel };
      const { code, started } = call(actor.real, actor.kernel, "spawn", "p", more);
      if (!agree(code, modelDerive(cap, narrowing, kind === "lend", clock.now))) continue;
      const born = { real: started, parent: actor, caps: new Map(), kernel: 2, next: 1 };
      add(born, { ...narrowing, parent: cap, name });
      processes.push(Object.assign(born, { next: 3 }));
    } else if (kind === "grant" && child) {
      const { outcome } = step({
        type: "grant",
        process: actor.real,
        child: child.real.name,
        grants: request,
      });
      if (agree(outcome.code ?? "allow", modelDerive(cap, narrowing, false, clock.now))) {
        add(child, { ...narrowing, parent: cap, name });
      }
    } else if (kind === "revoke" && child) {
      const victim = [...child.caps.values()][which % child.caps.size];
      expect(
        step({ type: "revoke", process: actor.real, child: child.real.name, name: victim.name }).outcome.ok,
      ).toBe(true);
      victim.revoked = true;
    } else if (kind === "exit" && actor.parent) {
      step({ type: "end", process: actor.real, outcome: { ok: true }, by: "test" });
      actor.exited = true;
    } else if (kind === "answer" && open.length > 0) {
      step({ type: "finish", call: open.splice(which % open.length, 1)[0].real, outcome: { ok: true } });
    } else if (kind === "tick") clock.now += 2;

    for (const { real, cap } of open) expect(real.phase === "finished").toBe(isGone(cap));
    if (open.some(({ cap }) => isGone(cap))) seen.add(`${kind} cancels`);
    open = open.filter(({ cap }) => !isGone(cap));
    for (const process of processes) expect(process.real.ended).toBe(!isAlive(process));
    expect(root.tree.processes).toBe(processes.filter(isAlive).length);
  }
}

test("the core agrees with a naive model on random spawns, delegations, calls, revocations and exits", () => {
  const seen = new Set();
  const histories = fc.array(action, { minLength: 20, maxLength: 80 });
  fc.assert(
    fc.property(histories, (actions) => play(actions, seen)),
    { seed: Number(process.env.SEED ?? 1), numRuns: 1000 },
  );
  const calls = ["allow", "ask", "bad_handle", "revoked", "expired", "denied", "exhausted"].map(
    (code) => `call ${code}`,
  );
  const others = [
    "grant allow",
    "grant denied",
    "lend allow",
    "spawn revoked",
    "revoke cancels",
    "exit cancels",
  ];
  expect([...seen]).toEqual(expect.arrayContaining([...calls, ...others]));
});
