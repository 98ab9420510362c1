/** What every part of a server is given. */
import type { KeyObject } from "node:crypto";
import type { Database } from "better-sqlite3";
import type { Logger } from "pino";
import type { Settings } from "../settings/schema.ts";
import type { ServerConfig } from "./config.ts";
import type { Tokens } from "./tokens.ts";

export interface Base {
  /** The server's state folder. */
  root: string;
  config: ServerConfig;
  /** The operator's: models, tools and limits. Its paths are absolute. */
  settings: Settings;
  /** The values of the keys that `settings` name. No response may hold one. */
  keys(): string[];
  /** Key files, and the files that configure the server. No run may be shown one. */
  privateFiles: string[];
  database: Database;
  /** Signs every seal, and the ledger. */
  sealKey: KeyObject;
  tokens: Tokens;
  /** Diagnostics, never the audit. */
  log: Logger;
}
