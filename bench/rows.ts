import { timeChat } from "./chat.ts";
import { timeVerdicts } from "./lean.ts";
import { memoryOf, memoryOfTree } from "./memory.ts";
import { measurePeer, timeBareNode, timeOurs, timeSlice, weighOurs } from "./sides.ts";
import type { Workload } from "./timing.ts";
import { measureVerify, timeParseAndHash } from "./verify.ts";

export interface Row {
  name: string;
  work: string;
  beside: string;
  unit: "ms" | "MB";
  /** `faster` is the peer over ours, and must be at least the target. `within` is ours over the peer, and at most. */
  sense: "faster" | "within";
  must: number;
  goal?: number;
  /** Rounds, where fewer than the default will do. */
  rounds?: number;
  sample(): Promise<[ours: number, peer: number]>;
}

const serial = (warmUp: number, count: number): Workload => ({ warmUp, count, inFlight: 1 });
// Both sides are still being compiled after 5,000 calls.
const reads = serial(15_000, 5000);
const parallelReads = { warmUp: 15_000, count: 20_000, inFlight: 64 };
const echoes = serial(5, 30);
const starts = serial(100, 300);
const launches = serial(1, 5);
const workers = [1, 1001];
const perWorker = ([few = 0, many = 0]: number[]) => (many - few) / 1000;

export const rows: Row[] = [
  {
    name: "read",
    work: "1 KiB read, one at a time",
    beside: "MCP file server",
    ...{ unit: "ms", sense: "faster", must: 2, goal: 4 },
    sample: async () => [
      await timeOurs({ kind: "read", workload: reads }),
      await measurePeer("mcp", { workload: reads }),
    ],
  },
  {
    name: "parallel",
    work: "1 KiB read, 64 in flight",
    beside: "MCP file server",
    ...{ unit: "ms", sense: "faster", must: 4, goal: 10 },
    sample: async () => [
      await timeOurs({ kind: "read", workload: parallelReads }),
      await measurePeer("mcp", { workload: parallelReads }),
    ],
  },
  {
    name: "echo",
    work: "echo hi, confined",
    beside: "sandbox-runtime",
    ...{ unit: "ms", sense: "faster", must: 2.5, goal: 10 },
    sample: async () => [
      await timeOurs({ kind: "echo", workload: echoes }),
      await measurePeer("sandbox-runtime", { workload: echoes }),
    ],
  },
  {
    name: "spawn",
    work: "isolate worker: start, one call, exit",
    beside: "bare isolate",
    ...{ unit: "ms", sense: "within", must: 4, goal: 2 },
    sample: async () => [
      await timeOurs({ kind: "spawn", workload: starts }),
      await measurePeer("bare-isolates", { workload: starts }),
    ],
  },
  {
    name: "workers",
    work: "each of 1,000 live isolate workers",
    beside: "bare isolates",
    ...{ unit: "MB", sense: "within", must: 2, goal: 1.3, rounds: 3 },
    sample: async () => [
      perWorker(await weighOurs({ kind: "workers", steps: workers }, memoryOfTree)),
      perWorker(await measurePeer("bare-isolates", { steps: workers })),
    ],
  },
  {
    name: "slice",
    work: "the whole slice",
    beside: "node -e 0",
    ...{ unit: "ms", sense: "within", must: 8, goal: 4 },
    sample: async () => [await timeSlice(launches), await timeBareNode(launches)],
  },
  {
    name: "depth",
    work: "a call at depth 8, 100,000 capabilities",
    beside: "depth 1, with 10",
    ...{ unit: "ms", sense: "within", must: 1.2, goal: 1.05 },
    sample: async () => [
      await timeOurs({ kind: "depth", workload: serial(10_000, 10_000), depth: 8, capabilities: 100_000 }),
      await timeOurs({ kind: "depth", workload: serial(10_000, 10_000), depth: 1, capabilities: 6 }),
    ],
  },
  {
    name: "memory",
    work: "the kernel after 1,000,000 calls",
    beside: "after 100,000",
    ...{ unit: "MB", sense: "within", must: 1.1, rounds: 1 },
    async sample() {
      const [early = 0, late = 0] = await weighOurs({ kind: "calls", steps: [100_000, 1_000_000] }, memoryOf);
      return [late, early];
    },
  },
  {
    name: "chat",
    work: "a conversation of 200 turns",
    beside: "its model's 200 ms each",
    ...{ unit: "ms", sense: "within", must: 1.05, rounds: 3 },
    sample: () => timeChat(200, 200).then(({ turns, model }) => [turns, model]),
  },
  {
    name: "chat-whole",
    work: "the same, with its start and seal",
    beside: "its model's 200 ms each",
    ...{ unit: "ms", sense: "within", must: 1.05, rounds: 3 },
    sample: () => timeChat(200, 200).then(({ whole, model }) => [whole, model]),
  },
  {
    name: "verify",
    work: "verify 1,000,000 records",
    beside: "parse and hash",
    ...{ unit: "ms", sense: "within", must: 3 },
    sample: async () => [(await measureVerify(1_000_000)).ms, await timeParseAndHash(1_000_000)],
  },
  {
    name: "verify-memory",
    work: "verify's peak on 3,000,000 records",
    beside: "on 1,000,000",
    ...{ unit: "MB", sense: "within", must: 1.1, rounds: 3 },
    // V8's heap takes most of the first million records to reach its working size.
    sample: async () => [(await measureVerify(3_000_000)).peakMb, (await measureVerify(1_000_000)).peakMb],
  },
  {
    name: "lean",
    work: "a warm Lean verdict",
    beside: "in fresh sandboxes",
    ...{ unit: "ms", sense: "faster", must: 5, goal: 10 },
    sample: timeVerdicts,
  },
];
