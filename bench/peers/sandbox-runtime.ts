/** As its README shows: initialised once, then each command is wrapped and spawned. One folder is writable. */
import { exec } from "node:child_process";
import { promisify } from "node:util";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { mustBe, type PeerTask, time } from "../timing.ts";

export default async function measure({ data, workload }: PeerTask): Promise<number> {
  process.chdir(data);
  await SandboxManager.initialize({
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [data], denyWrite: [] },
  });
  const ms = await time(workload, async () => {
    const { stdout } = await promisify(exec)(await SandboxManager.wrapWithSandbox("echo hi"));
    SandboxManager.cleanupAfterCommand();
    mustBe(stdout, "hi\n");
  });
  await SandboxManager.reset();
  return ms;
}
