/** Temporal's real development server on a free port of loopback. For tests and benchmarks. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { hasTemporal, temporalProgram } from "../runtime/temporal.ts";
import { freePort } from "./free-port.ts";

export async function startTemporal(port?: number) {
  if (!hasTemporal()) throw new Error("Temporal is not installed. Run: ./nucleus setup temporal");
  port ??= await freePort();
  const flags = ["--headless", "--ip", "127.0.0.1", "--port", String(port), "--log-level", "never"];
  const child = spawn(temporalProgram(), ["server", "start-dev", ...flags], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const ready = once(createInterface(child.stdout), "line");
  await Promise.race([
    ready,
    exited.then(() => Promise.reject(new Error("Temporal's server did not start"))),
  ]);
  return {
    address: `127.0.0.1:${port}`,
    port,
    pid: child.pid as number,
    async stop(): Promise<void> {
      child.kill("SIGKILL");
      await exited;
    },
  };
}
