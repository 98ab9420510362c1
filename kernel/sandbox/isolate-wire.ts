/**
 * Between the kernel and an isolate host, each line is `<slot> <verb><payload>`, with a one-letter verb.
 * Between the host and an isolate it is the same, without the slot.
 */
export const verbs = {
  frame: "f",
  /** To the host: a bundle, kept under the slot's number. */
  code: "b",
  start: "s",
  kill: "k",
  /** To an isolate: the kernel has taken frames of this cost. */
  credit: "c",
  /** To an isolate: a timer is due. */
  timer: "t",
  /** From the host: the isolate is gone, and why. */
  ended: "x",
} as const;

export interface IsolateStart {
  code: number;
  memoryMb: number;
  cpuMs?: number;
  unreadBytes?: number;
}

/** How far a guest may run ahead of the kernel. A frame costs its length and a fixed share of the kernel's time. */
export const sendWindow = 512 << 10;
export const frameCost = (length: number): number => length + 1024;
export const maxTimers = 10_000;
