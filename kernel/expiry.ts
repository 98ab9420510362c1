/** Ends a capability's calls when its time is up. Every check also looks at the time, so a late timer grants nothing. */
import type { Capability } from "./core/state.ts";
import type { Shell } from "./peer.ts";

const longestDelayMs = 2 ** 31 - 1;

export function createExpiry(shell: Shell, now: () => number) {
  const timers = new Map<Capability, () => void>();

  function arm(capability: Capability): void {
    const delayMs = Math.max(0, Math.min(capability.terms.expiresAt - now(), longestDelayMs));
    const stop = shell.later(delayMs, () => {
      shell.step({ type: "expire", capability });
      if (!capability.dead) arm(capability);
    });
    timers.set(capability, stop);
  }

  return {
    watch(capabilities: Capability[]): void {
      for (const capability of capabilities) {
        // One that ends with its parent falls with it, unless it is to outlive that parent.
        const inherited =
          (capability.outlived ? undefined : capability.parent)?.terms.expiresAt ?? Number.POSITIVE_INFINITY;
        if (capability.terms.expiresAt < inherited && !timers.has(capability)) arm(capability);
      }
    },
    forget(capabilities: Capability[]): void {
      for (const capability of capabilities) {
        timers.get(capability)?.();
        timers.delete(capability);
      }
    },
  };
}
