/** How every timed row is measured, on both sides. */

export interface Workload {
  warmUp: number;
  count: number;
  inFlight: number;
}

/** What a timed peer is given. `data` is a folder that holds the file to read. */
export interface PeerTask {
  data: string;
  workload: Workload;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

export async function repeat(count: number, inFlight: number, work: () => Promise<unknown>): Promise<void> {
  let left = count;
  async function lane(): Promise<void> {
    while (left-- > 0) await work();
  }
  await Promise.all(Array.from({ length: inFlight }, lane));
}

/** Milliseconds for one piece of work: the median if they run one at a time, and otherwise total time over count. */
export async function time(
  { warmUp, count, inFlight }: Workload,
  work: () => Promise<unknown>,
): Promise<number> {
  await repeat(warmUp, inFlight, work);
  const samples: number[] = [];
  const start = performance.now();
  await repeat(count, inFlight, async () => {
    const began = performance.now();
    await work();
    samples.push(performance.now() - began);
  });
  return inFlight === 1 ? median(samples) : (performance.now() - start) / count;
}

/** Work that gives the wrong answer must not be timed. */
export function mustBe(got: unknown, wanted: unknown): void {
  if (got !== wanted)
    throw new Error(`expected ${String(wanted).slice(0, 40)}, and got ${String(got).slice(0, 200)}`);
}

export const fileText = "0123456789abcde\n".repeat(64);
