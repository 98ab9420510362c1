/** Learns a user's service's ops by loading it in a sandbox with no handles, no network and nothing writable. */
import type { Launcher } from "../kernel/channel.ts";
import type { Isolation } from "../kernel/core/policy.ts";
import { decodeFrame } from "../kernel/frames.ts";
import type { GuestSpec, LauncherOptions } from "../kernel/sandbox/launcher.ts";
import { messageOf } from "../sdk/errors.ts";
import type { ServiceInterface, StartMessage } from "../sdk/protocol.ts";
import { ModuleError, SetupError } from "./errors.ts";

const loadTimeMs = 10_000;

export async function describeService(
  service: GuestSpec & { isolation: Isolation },
  launcherFor: (guests: LauncherOptions["guests"]) => Promise<Launcher>,
): Promise<ServiceInterface> {
  const name = "describe";
  const launcher = await launcherFor({
    program: new Map(),
    service: new Map().set(name, {
      ...service,
      network: false,
      mounts: service.mounts.map((mount) => ({ ...mount, write: false })),
      limits: { ...service.limits, timeMs: loadTimeMs },
    }),
  });

  let readable = Promise.withResolvers<void>();
  const { isolation } = service;
  const onReadable = () => readable.resolve();
  const { channel, folders } = launcher.launch({
    role: "service",
    name,
    isolation,
    family: name,
    onReadable,
  });
  const start: StartMessage = { t: "start", run: "", process: name, role: "service", folders, handles: [] };
  channel.send([JSON.stringify(start)]);

  try {
    for (;;) {
      const frame = channel.take();
      if (!frame) {
        await readable.promise;
        readable = Promise.withResolvers();
        continue;
      }
      if ("reason" in frame) throw frame.hostFault ? new SetupError(frame.reason) : new Error(frame.reason);
      const message = decodeFrame(frame);
      if (message.t === "offer") return message.interface;
      if (message.t === "exit" && !message.outcome.ok) throw new Error(message.outcome.message);
    }
  } catch (error) {
    throw error instanceof SetupError
      ? error
      : new ModuleError(`the service did not load: ${messageOf(error)}`);
  } finally {
    channel.close();
    launcher.endFamily(name);
    await launcher.close();
  }
}
