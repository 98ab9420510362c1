/** How to reach a Temporal server. Keys come from the variables that Temporal's own tools read, never from flags. */
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { TLSConfig } from "@temporalio/client";
import { SetupError } from "../runtime/errors.ts";
import { temporalKeyVariable } from "../runtime/settings/models.ts";
import { messageOf } from "../sdk/errors.ts";

export interface ClusterOptions {
  temporal: string;
  namespace?: string;
  taskQueue?: string;
  shared?: string;
}

const variable = (name: string) => process.env[name] || undefined;

function fileIn(name: string): Buffer | undefined {
  const file = variable(name);
  try {
    return file === undefined ? undefined : readFileSync(file);
  } catch (error) {
    throw new SetupError(`the file in ${name} cannot be read: ${messageOf(error)}`);
  }
}

function tlsOf(apiKey?: string): TLSConfig | false {
  const [crt, key] = [fileIn("TEMPORAL_TLS_CLIENT_CERT_PATH"), fileIn("TEMPORAL_TLS_CLIENT_KEY_PATH")];
  if (Boolean(crt) !== Boolean(key))
    throw new SetupError(
      "set both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH, or neither.",
    );
  const tls = {
    clientCertPair: crt && key && { crt, key },
    serverRootCACertificate: fileIn("TEMPORAL_TLS_SERVER_CA_CERT_PATH"),
    serverNameOverride: variable("TEMPORAL_TLS_SERVER_NAME"),
  };
  const written = variable("TEMPORAL_TLS")?.toLowerCase();
  if (written === undefined) return (apiKey !== undefined || Object.values(tls).some(Boolean)) && tls;
  if (["true", "1"].includes(written)) return tls;
  if (!["false", "0"].includes(written)) throw new SetupError("TEMPORAL_TLS must be true or false.");
  return false;
}

export type Reach = ReturnType<typeof reachOf>;

export function reachOf({ temporal: address, namespace, taskQueue = "nucleus" }: ClusterOptions) {
  const apiKey = variable(temporalKeyVariable)?.trim();
  const keyFile = variable("TEMPORAL_TLS_CLIENT_KEY_PATH");
  const tls = tlsOf(apiKey);
  return {
    connection: { address, apiKey, tls },
    namespace: namespace ?? variable("TEMPORAL_NAMESPACE") ?? "default",
    taskQueue,
    keyFiles: keyFile ? [resolve(keyFile)] : [],
    unreachable: (error: unknown) =>
      new SetupError(
        `Temporal at ${address} cannot be used (TLS is ${tls ? "on" : "off"}): ${reasonOf(error)}. Check the address, the namespace and the TEMPORAL_ variables. nucleus setup temporal shows how to start a server.`,
      ),
  };
}

/** The SDK's own message is often only that the call failed. */
export function reasonOf(error: unknown): string {
  const { cause } = Object(error);
  return cause ? reasonOf(cause) : messageOf(error).replace(/\s+/g, " ").replace(/\.$/, "").slice(0, 2000);
}
