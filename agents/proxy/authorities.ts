/** Makes a command's programs trust a private certificate authority. */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const systemBundles = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/cert.pem",
];

/** Node adds its file to what it trusts. The others replace theirs, so the file holds the system's too. */
const bundleVariables = ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE"];

export function trustVariables(authorities: string[], folder: string): Record<string, string> {
  if (authorities.length === 0) return {};
  const [extra, bundle] = [join(folder, "authorities.pem"), join(folder, "bundle.pem")];
  const system = systemBundles.find(existsSync);
  const text = `${authorities.join("\n")}\n`;
  writeFileSync(extra, text);
  writeFileSync(bundle, text + (system ? readFileSync(system, "utf8") : ""));
  return { NODE_EXTRA_CA_CERTS: extra, ...Object.fromEntries(bundleVariables.map((name) => [name, bundle])) };
}
