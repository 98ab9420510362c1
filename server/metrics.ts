/** Every label takes its values from a fixed list, so no client can make the metrics grow. */
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { Hosting } from "../runtime/hosting/index.ts";
import { kinds } from "../runtime/hosting/runs/shapes.ts";
import type { Streams } from "./streams.ts";

export type Metrics = ReturnType<typeof createMetrics>;

export function createMetrics({ runs }: Hosting, streams: Streams) {
  const registry = new Registry();
  const registers = [registry];
  // Memory, CPU, descriptors and the event loop's lag.
  collectDefaultMetrics({ register: registry });
  const gauge = (name: string, help: string, read: () => number) =>
    new Gauge({
      ...{ name, help, registers },
      collect() {
        this.set(read());
      },
    });
  gauge("nucleus_approvals_waiting", "Calls that wait in the inbox.", () => runs.counts().waitingApprovals);
  gauge("nucleus_streams_open", "Event streams, uploads and downloads.", streams.count);
  new Gauge({
    ...{ name: "nucleus_runs_live", help: "Runs that have processes.", labelNames: ["kind"], registers },
    collect() {
      const { live } = runs.counts();
      for (const kind of kinds) this.set({ kind }, live[kind] ?? 0);
    },
  });
  const requests = new Counter({
    ...{ name: "nucleus_http_requests_total", help: "Requests that were answered.", registers },
    labelNames: ["route", "status"],
  });
  const latency = new Histogram({
    ...{ name: "nucleus_http_response_seconds", help: "Time until a response starts.", registers },
    labelNames: ["route"],
    buckets: [0.005, 0.025, 0.1, 0.25, 1, 5, 30],
  });
  return {
    registry,
    count(route: string, status: number, seconds: number): void {
      requests.inc({ route, status });
      latency.observe({ route }, seconds);
    },
  };
}
