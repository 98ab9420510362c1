/** `server.json`: what the operator decides for the whole server. */
import * as z from "zod";
import { openDocument } from "../config/document.ts";
import { isWritten } from "../config/misnamed.ts";
import { hostsSchema } from "../settings/reach.ts";
import { policySchema } from "./projects/shapes.ts";

const count = (usual: number, what: string) => z.int().min(1).default(usual).describe(what);
const seconds = (usual: number, what: string) =>
  z.number().positive().max(2_000_000).default(usual).describe(what);

export const limitsSchema = z.strictObject({
  bodyBytes: count(1 << 20, "Of a JSON body."),
  uploadBytes: count(256 << 20, "Of one file or archive."),
  archiveEntries: count(100_000, "Files and folders that one archive may unpack to."),
  requestsPerMinute: count(1200, "For each token."),
  openRequestsPerMinute: count(600, "For each address, of requests that have no valid token."),
  streamsPerToken: count(64, "Event streams, uploads and downloads that are open at once."),
  streams: count(512, "The same, for the whole server."),
  connections: count(4096, "That are open at once."),
  connectionsPerAddress: count(1024, "The same, from one address. It does not bind a trusted proxy."),
  slowClientSeconds: seconds(
    30,
    "How long headers or a JSON body may take, and how long an upload or a response may wait for its client.",
  ),
  uploadSeconds: seconds(3600, "How long a whole upload may take."),
  runsPerToken: count(8, "Runs that are live at once."),
  runs: count(64, "The same, for the whole server."),
  projectsPerToken: z
    .int()
    .min(0)
    .default(20)
    .describe("Projects that a member may have when creating another. With 0, only operators create them."),
  queuedMessages: count(16, "Messages that wait for their turn in one conversation."),
  runTokens: count(5_000_000, "The budget of a run whose project's ceiling has no tokens."),
});

export type Limits = z.infer<typeof limitsSchema>;

const origin = z
  .url({ protocol: /^https?$/, error: "write an address such as https://nucleus.example.org", abort: true })
  .refine(
    (text) => new URL(text).href === `${new URL(text).origin}/` && !text.includes("*"),
    "write only a scheme, a host and a port, with no path or wildcard",
  );

export const serverConfigSchema = z.strictObject({
  $schema: z.string().optional(),
  version: z.literal(1, 'this release reads "version": 1').optional(),
  origins: z
    .array(origin)
    .default([])
    .describe(
      "The addresses by which people reach the server, beside loopback, such as https://nucleus.example.org.",
    ),
  trustProxy: z
    .boolean()
    .default(false)
    .describe("Takes a client's address from the last entry of X-Forwarded-For, if the peer is on loopback."),
  newProjects: policySchema.partial().default({}).describe("What a project starts with."),
  gitHosts: hostsSchema
    .default(["."])
    .describe('Where projects may be cloned from. "." is every public host.'),
  cloneSeconds: seconds(600, "How long cloning a project may take."),
  approvalSeconds: seconds(3600, "How long a call waits in the inbox before it is rejected."),
  idleSeconds: seconds(600, "How long a quiet conversation keeps its processes."),
  shutdownSeconds: seconds(20, "How long runs get to seal their records when the server stops."),
  silenceSeconds: seconds(120, "How long the process of a run may give no sign of life before it is killed."),
  retentionDays: z
    .number()
    .positive()
    .optional()
    .describe("Ended runs are deleted after this long. The default is never."),
  logLevel: z
    .enum(["debug", "info", "warn", "error"])
    .default("info")
    .describe("Requests are logged as info."),
  limits: limitsSchema.prefault({}),
});

export type ServerConfig = z.infer<typeof serverConfigSchema>;

/** Throws a `SetupError` that gives the line and key of each fault. Only a file that was `named` must exist. */
export function readServerConfig(file: string, named: boolean): ServerConfig {
  const document = openDocument(file, named || isWritten(file) ? undefined : "{}");
  const config = document.check(serverConfigSchema, document.value, []);
  document.throwFaults();
  return config ?? serverConfigSchema.parse({});
}
