/** Switches that no test can notice, by the reason. A refusal, limit, narrowing, revocation or record never belongs here. */
const sorts = {
  "shortcuts, which give the same result sooner": [
    "kernel/core/budget.ts: never: capabilities.every(({ terms }) => terms.accounts.length === 0)",
    "kernel/core/budget.ts: never: !call.reserved && !call.spent",
    "kernel/core/processes.ts: skipped: state.paths.set(pathOf(parent, program), suffix);",
    "kernel/core/terms.ts: never: added.length === 0",
    "kernel/core/terms.ts: never: own.length === 0",
    "kernel/core/terms.ts: as true: request.scope",
    "kernel/flights.ts: never: json",
    "kernel/frames.ts: always: text.length > length",
    'kernel/frames.ts: always: json.includes("\\\\u")',
    'kernel/frames.ts: as true: text.includes("\\ufffd")',
  ],
  "guards of a type, where the missing value cannot occur or gives the same result": [
    "kernel/core/budget.ts: as true: amount !== undefined",
    "kernel/core/calls.ts: as false: !call.capability",
    "kernel/core/calls.ts: always: call.capability",
    "kernel/core/detach.ts: as false: !moved",
    "kernel/core/endings.ts: as false: !capability",
    "kernel/core/endings.ts: as false: !parent",
    "kernel/core/terms.ts: as true: wildcard !== undefined",
    "kernel/flights.ts: as true: call.answerer",
    "kernel/flights.ts: always: flight",
    "kernel/flights.ts: always: outcome.ok",
    "kernel/flights.ts: never: !flight",
    "kernel/receive.ts: as true: process.parent",
    "kernel/records-op.ts: as false: !tree",
    "kernel/records-op.ts: as false: !calls",
    "kernel/records-op.ts: as false: !call",
  ],
  "assertions that only a fault in the kernel could fail": [
    "kernel/flights.ts: never: !arriving",
    "kernel/flights.ts: skipped: arriving = undefined;",
    "kernel/flights.ts: never: !flight || !answerer || !capability",
    "kernel/flights.ts: as false: !flight",
    "kernel/flights.ts: as false: !answerer (2)",
    "kernel/flights.ts: as false: !capability",
    "kernel/flights.ts: never: !flight || !root",
    "kernel/flights.ts: as false: !flight (2)",
    "kernel/flights.ts: as false: !root",
  ],
  "checks that stand behind another": [
    // No inherited property is a string.
    "kernel/core/calls.ts: always: Object.hasOwn(Object(args), name)",
    // Only a root capability has the very terms that stand.
    "kernel/core/endings.ts: as true: !capability.parent",
    // By then the process's children and calls have ended, with all that they held.
    "kernel/core/endings.ts: never: !parent || !child.outlived",
    "kernel/core/endings.ts: as false: !child.outlived",
    // A service that is running was allowed to start, and has not ended since.
    "kernel/core/processes.ts: never: answerer",
    // No other path or URL covers ".".
    "sdk/targets/index.ts: as false: inner === everything",
  ],
  "values that are no check": [
    "kernel/approvals.ts: as true: { cwd: call.command.cwd, mounts: call.command.mounts, network: call.co",
    "kernel/flights.ts: as true: shell.peerOf(call.answerer)",
    "kernel/flights.ts: as true: { input: flight.input?.digest(), output: flight.output?.digest() }",
    "kernel/receive.ts: as true: shell.peerOf(process.parent)",
    'kernel/receive.ts: as true: shell.step({ type: "spend", call, amounts: message.amounts })',
  ],
  "steps that only free memory": ["kernel/commands.ts: skipped: running.delete(ended);"],
};

export const spare = new Map(
  Object.entries(sorts).flatMap(([sort, names]) => names.map((name) => [name, sort])),
);
