/** What a tool of the user's, or an MCP server, adds to a conversation's composition. */
import type { Toolset } from "../../agents/loop/interface.ts";
import type { RootGrant } from "../../kernel/core/policy.ts";
import type { Reach } from "./reach.ts";

export interface Part {
  services: Record<string, object>;
  /** The agent's. */
  grants: Record<string, RootGrant>;
  /** By service. */
  toolsets: Record<string, Toolset>;
  /** Secrets that the composition names as if they were in the environment, so that the seal does not hold them. */
  variables?: Record<string, string>;
}

export interface PartContext {
  project: string;
  /** Where agents may write. */
  writable: string[];
  /** Only ops that the user has declared to be read-only may be granted. */
  readOnly: boolean;
  /** A service's own grants: `files-N` on paths from the root of the disk, and `web`. They follow `readOnly`. */
  grantsFor(reach: Reach): Record<string, RootGrant>;
  warn(message: string): void;
}
