/** Reads a service definition, and runs one op of it. */
import { NucleusError } from "../errors.ts";
import type { ServiceInterface } from "../protocol.ts";
import { normaliseTarget, targetKinds } from "../targets/index.ts";
import type { CallContext, OpDefinition, ServiceDefinition } from "../types.ts";

export function asService(value: unknown): ServiceDefinition {
  const { targets, ops } = Object(value) as Partial<ServiceDefinition>;
  if (typeof ops !== "object" || ops === null) {
    throw new NucleusError("invalid", "a service is defineService({ targets, ops }), and this has no ops");
  }
  if (!targets || !targetKinds.includes(targets)) {
    throw new NucleusError("invalid", `a service's "targets" is one of ${targetKinds.join(", ")}`);
  }
  for (const [name, op] of Object.entries(ops)) {
    if (typeof op?.run !== "function")
      throw new NucleusError("invalid", `the op "${name}" has no run function`);
  }
  return value as ServiceDefinition;
}

export function interfaceOf({ targets, ops }: ServiceInterface): ServiceInterface {
  const described = Object.entries(ops).map(
    ([name, { description, readOnly, otherTargets, subtree, wholeArgs, wildcard }]) => [
      name,
      { description, readOnly, otherTargets, subtree, wholeArgs, wildcard },
    ],
  );
  return { targets, ops: Object.fromEntries(described) };
}

export function parseInput(name: string, { input }: OpDefinition<unknown>, args: unknown): unknown {
  const parsed = input?.safeParse(args ?? {});
  if (!parsed?.error) return parsed ? parsed.data : (args ?? {});
  const faults = parsed.error.issues.map(({ path, message }) => [...path, message].join(": "));
  throw new NucleusError("invalid", `bad arguments for ${name}: ${faults.slice(0, 5).join("; ")}`);
}

export function runOp(service: ServiceDefinition, args: unknown, context: CallContext): unknown {
  const op = Object.hasOwn(service.ops, context.op)
    ? service.ops[context.op]
    : Object.values(service.ops).find(({ wildcard }) => wildcard);
  if (!op) throw new NucleusError("invalid", `this service has no op "${context.op}"`);

  const input = parseInput(context.op, op, args);
  if (op.target) {
    const touched = normaliseTarget(service.targets, op.target(input));
    if (touched !== context.target) {
      throw new NucleusError(
        "denied",
        `the call names ${context.target}, but its arguments touch ${touched}`,
      );
    }
  }
  return op.run(input, context);
}
