/** What the two ways to reach a server have in common. */
import { Buffer } from "node:buffer";
import type { Transport } from "@modelcontextprotocol/client";
import type { NucleusError } from "../../sdk/errors.ts";

/** One message from a server. A result is then cut down to fit a frame. */
export const longestMessage = 32 << 20;

export const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

export interface Line {
  transport: Transport;
  /** Its own account of a failed request, where it knows more than the protocol does. */
  explain(error: unknown): NucleusError | undefined;
  /** Sentences that may help to mend a server that did not start. */
  advice(): string;
  /** Whether this failure means that a new line is needed, though this one is open. */
  isSpent(error: unknown): boolean;
}
