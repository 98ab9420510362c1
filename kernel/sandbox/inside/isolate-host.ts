/** Runs the isolates of one parent. It is itself sandboxed, and only moves strings. */
import { Buffer } from "node:buffer";
import { createRequire } from "node:module";
import type Ivm from "isolated-vm";
import { messageOf } from "../../../sdk/errors.ts";
import { wireLimits } from "../../../sdk/protocol.ts";
import { frameCost, type IsolateStart, maxTimers, sendWindow, verbs } from "../isolate-wire.ts";
import { connect } from "./socket.ts";

/** The bundle of isolate-main.ts, which the build puts here. It defines `stub`. */
declare const ISOLATE_STUB: string;

const { ivm } = createRequire("/nucleus/")(process.argv[2] ?? "") as { ivm: typeof Ivm };
const cpuCheckMs = 25;

interface Guest {
  deliver(line: string): void;
  end(reason?: string): void;
}

const scripts = new Map<string, { source: string; cachedData?: Ivm.ExternalCopy<ArrayBuffer> }>();
const guests = new Map<string, Guest>();
/** The CPU check of each isolate that is running now. */
const running = new Set<() => void>();
setInterval(() => {
  for (const check of running) check();
}, cpuCheckMs);

function compile(isolate: Ivm.Isolate, code: number): Ivm.Script {
  const entry = scripts.get(String(code));
  if (!entry) throw new Error("its code did not arrive");
  const { source, cachedData } = entry;
  const script: Ivm.Script & Ivm.CachedDataResult = isolate.compileScriptSync(source, {
    filename: "module.js",
    ...(cachedData ? { cachedData } : { produceCachedData: true }),
  });
  entry.cachedData ??= script.cachedData;
  return script;
}

function start(slot: string, { code, memoryMb, cpuMs, unreadBytes }: IsolateStart): void {
  const outOfMemory = `it went over its memory limit of ${memoryMb} MB`;
  const timers = new Map<string, NodeJS.Timeout>();
  let waiting = "";
  let credit = sendWindow;
  let wrecked = false;
  let receiver: Ivm.Reference;

  const isolate = new ivm.Isolate({
    memoryLimit: memoryMb,
    onCatastrophicError() {
      // Its thread is stopped for good and its memory is lost, but its siblings can go on.
      wrecked = true;
      end(outOfMemory);
    },
  });

  function end(reason?: string): void {
    if (!guests.delete(slot)) return;
    running.delete(checkCpu);
    for (const timer of timers.values()) clearTimeout(timer);
    if (reason) send(`${slot} ${verbs.ended}${reason.slice(0, 2048).replaceAll("\n", " ")}`);
    if (!wrecked && !isolate.isDisposed) isolate.dispose();
  }

  function checkCpu(): void {
    if (cpuMs === undefined || isolate.isDisposed) return;
    if (isolate.cpuTime > BigInt(cpuMs) * 1_000_000n) end(`it used up its ${cpuMs} ms of CPU time`);
  }

  function post(frame: unknown): void {
    if (!guests.has(slot)) return;
    // A line break would let it speak in a sibling's slot.
    if (typeof frame !== "string" || frame.includes("\n")) return end("it sent a frame that is not one line");
    const bytes = Buffer.byteLength(frame);
    if (bytes > wireLimits.frameBytes) return end(`it sent a frame of over ${wireLimits.frameBytes} bytes`);
    if (credit <= 0) return end("it ignored the kernel's back-pressure");
    credit -= frameCost(bytes);
    send(`${slot} ${verbs.frame}${frame}`);
  }

  function setTimer(request: unknown): void {
    if (!guests.has(slot)) return;
    const [id = "", delay] = String(request).slice(0, 64).split(" ");
    clearTimeout(timers.get(id));
    timers.delete(id);
    if (delay === undefined) return;
    if (timers.size >= maxTimers) return end(`it set over ${maxTimers} timers`);
    const fire = () => timers.delete(id) && deliver(verbs.timer + id);
    timers.set(id, setTimeout(fire, Math.min(Number(delay), 2 ** 31 - 1)));
  }

  /** One delivery at a time, on the isolate's own thread. Lines that arrive meanwhile go together. */
  async function pump(): Promise<void> {
    running.add(checkCpu);
    try {
      while (waiting && guests.has(slot)) {
        const lines = waiting.slice(1);
        waiting = "";
        await receiver.apply(undefined, [lines]);
        checkCpu();
      }
    } catch (error) {
      end(isolate.isDisposed ? outOfMemory : messageOf(error) || "it threw");
    }
    running.delete(checkCpu);
  }

  function deliver(line: string): void {
    if (line[0] === verbs.credit) credit += Number(line.slice(1));
    waiting += `\n${line}`;
    if (unreadBytes && waiting.length > unreadBytes) end(`it left over ${unreadBytes} bytes unread`);
    else if (!running.has(checkCpu)) void pump();
  }

  guests.set(slot, { deliver, end });
  try {
    // Only the stub runs here, on the host's thread. The module runs when the first frame is delivered.
    const boot = compile(isolate, code).runSync(isolate.createContextSync(), {
      reference: true,
      release: true,
    });
    const functions = [new ivm.Callback(post, { ignored: true }), new ivm.Callback(setTimer)];
    receiver = boot.applySync(undefined, functions, { result: { reference: true } });
    boot.release();
  } catch (error) {
    end(isolate.isDisposed ? outOfMemory : `it could not be loaded: ${messageOf(error)}`);
  }
}

const send = connect((line) => {
  const verbAt = line.indexOf(" ") + 1;
  const slot = line.slice(0, verbAt - 1);
  const verb = line[verbAt];
  if (verb === verbs.code) {
    // The bundle stands outside the stub's function, so that it can name nothing of the stub's.
    const bundle: string = JSON.parse(line.slice(verbAt + 1));
    const source = `"use strict";((bundle) => {${ISOLATE_STUB};return (post, timer) => stub.boot(bundle, post, timer)})(${bundle})`;
    scripts.set(slot, { source });
  } else if (verb === verbs.start) start(slot, JSON.parse(line.slice(verbAt + 1)));
  else if (verb === verbs.kill) guests.get(slot)?.end();
  else guests.get(slot)?.deliver(line.slice(verbAt));
});
