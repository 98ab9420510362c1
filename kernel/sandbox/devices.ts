/**
 * Root's sandbox owns the host's device nodes, and needs no capability to chmod /dev/null. So root's
 * sandboxes all start from one namespace in which /dev is bound read-only.
 */
import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { text } from "node:stream/consumers";

interface Doorway {
  /** What to put before bubblewrap's command line. */
  prefix: string[];
  close(): void;
}

const prepare = "mount -n -c -o remount,bind,ro /dev && echo && read -r _";

/** Throws what the tools printed, if they fail. */
export async function protectDevices(): Promise<Doorway> {
  if (process.geteuid?.() !== 0) return { prefix: [], close() {} };
  const child = spawn("unshare", ["-rm", "--propagation", "slave", "/bin/sh", "-c", prepare], {
    env: { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" },
    cwd: "/",
  });
  const complaint = text(child.stderr);
  await new Promise((resolve, reject) => {
    child.stdout.once("data", resolve);
    child.once("error", () => reject(new Error("unshare: not found")));
    child.once("close", async (_, signal) =>
      reject(new Error(signal ? `unshare was killed by ${signal}` : await complaint)),
    );
  });

  // The descriptors keep the namespaces alive, so no process has to.
  const held = ["user", "mnt"].map((kind) => openSync(`/proc/${child.pid}/ns/${kind}`, "r"));
  child.stdin.on("error", () => {}).end();
  const [user, mounts] = held.map((descriptor) => `/proc/${process.pid}/fd/${descriptor}`);
  return {
    prefix: ["nsenter", "--preserve-credentials", `--user=${user}`, `--mount=${mounts}`],
    close() {
      for (const descriptor of held.splice(0)) closeSync(descriptor);
    },
  };
}
