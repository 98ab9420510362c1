/** Runs the whole kernel in this process. The test speaks for each guest, frame by frame, as a front does. */
import { generateKeyPairSync } from "node:crypto";
import { onTestFinished, vi } from "vitest";
import { startKernel } from "../../kernel/kernel.ts";
import { createInbox } from "../../kernel/sandbox/inbox.ts";
import { launcherFor } from "../../runtime/host.ts";
import { policyOf } from "./core.ts";
import { temporaryFolder } from "./project.ts";
import { expectSealed, readRecords } from "./records.ts";

const { privateKey: key } = generateKeyPairSync("ed25519");
export const done = { ok: true };

async function settle() {
  for (let turn = 0; turn < 6; turn++) await new Promise(setImmediate);
}

/** `say` gives what the guest has been sent since it was last asked. So does `heard`, without a word. */
function createGuest(onReadable, onStart) {
  const inbox = createInbox(onReadable);
  const messages = [];
  const guest = {
    heard: () => messages.splice(0),
    async say(...frames) {
      for (const frame of frames)
        inbox.push(Buffer.isBuffer(frame) ? frame : Buffer.from(JSON.stringify(frame)));
      await settle();
      return guest.heard();
    },
  };
  function send(frames) {
    for (const message of frames.map((frame) => JSON.parse(frame))) {
      if (message.t === "start") onStart(message.process, guest);
      else messages.push(message);
    }
  }
  return { take: inbox.take, send, unread: () => 0, close() {} };
}

/**
 * The policy is that of `policyOf`, after `change`. The clock moves only by `pass`, unless the run has
 * `commands`, which need the real one. `runCommand` stands in for them.
 * At the test's end the run must seal, verify and replay.
 */
export async function wire({ grant, limits, change, commands, runCommand, ...observers } = {}) {
  const policy = policyOf(grant, limits);
  change?.(policy);
  const [out, stateFolder] = [temporaryFolder(), temporaryFolder()];
  const guests = {};
  const none = { program: new Map(), service: new Map() };
  const host = {
    hidden: [],
    guests: none,
    policy,
    commands: { toolchains: [], env: { PATH: "/usr/bin:/bin" } },
    stateFolder,
  };
  const real = commands ? await launcherFor(host, "run") : { runCommand, async close() {} };
  if (!commands) {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date", "performance"] });
    onTestFinished(() => void vi.useRealTimers());
  }

  const launcher = {
    ...real,
    expectFamily() {},
    endFamily() {},
    launch: ({ onReadable }) => ({
      channel: createGuest(onReadable, (path, guest) => Object.assign(guests, { [path]: guest })),
      folders: {},
    }),
  };
  const [code, composition] = [
    { programs: {}, services: {} },
    { folder: out, written: {}, services: {} },
  ];
  const kernel = await startKernel({
    run: "run",
    folder: out,
    key,
    policy,
    code,
    composition,
    launcher,
    clock: Date.now,
    ...observers,
  });
  onTestFinished(async () => {
    kernel.interrupt("the test");
    const { fault } = await kernel.done;
    if (fault) throw new Error(`the run was aborted: ${fault.reason}`);
    expectSealed(out);
  });
  await settle();

  const records = (type) => readRecords(out).filter((record) => record.type === type);
  return {
    ...{ kernel, guests, root: guests.p, records, settle },
    /** Why a process was ended, if it was. */
    endOf: (path) => records("exit").find(({ process }) => process === path)?.reason,
    async pass(ms) {
      await vi.advanceTimersByTimeAsync(ms);
      await settle();
    },
  };
}

export const read = (id, more) => ({ t: "call", id, handle: 1, op: "read", target: "a", ...more });
export const kernelCall = (id, op, target, args, more) => ({
  t: "call",
  id,
  handle: 2,
  op,
  target,
  args,
  ...more,
});
export const offer = { t: "offer", interface: { targets: "path", ops: {} } };
export const codes = (messages) =>
  messages.filter(({ t }) => t === "reply").map(({ outcome }) => outcome.code ?? "ok");
export const kindsOf = (messages) => messages.map(({ t }) => t);

/** The root has made `call-1`, labelled 1, and the service `fs` has been handed it. */
export async function inFlight(options, more) {
  const run = await wire(options);
  await run.root.say(read(1, more));
  const service = run.guests["_services/fs"];
  const [request] = await service.say(offer);
  return { ...run, service, request };
}
