/** An entry's values as the composition writes them: a secret by the name of a variable, so that no seal holds it. */
import { parseEnv } from "node:util";
import { variableSchema } from "../../sdk/command.ts";
import { plainLines } from "../../sdk/saved.ts";
import type { McpSettings, McpValue } from "../../services/mcp/interface.ts";
import { readText } from "../config/document.ts";
import type { McpServer } from "../settings/mcp.ts";
import { expand, isSecret, secretVariablesIn } from "../settings/variables.ts";

type Scalar = string | number | boolean;

export function valuesOf(service: string, server: McpServer, project: string) {
  const { notSecret = [] } = server;
  const variables: Record<string, string> = {};
  /** A server may repeat a variable without the text around it. */
  const hide: NonNullable<McpSettings["hide"]> = {};
  let count = 0;

  function asSecret(value: string, written = ""): McpValue {
    const within = secretVariablesIn(written, notSecret);
    const same = within.find((name) => process.env[name] === value);
    if (same) return { keyEnv: same };
    for (const name of within) hide[name] = { keyEnv: name };
    const keyEnv = `${service.replaceAll("_", "_U").replaceAll("-", "_H")}_${++count}`;
    variables[keyEnv] = value;
    return { keyEnv };
  }

  const named = (name: string, value: string, written?: string) =>
    isSecret(name, value, notSecret) ? asSecret(value, written) : value;

  const table = (written: Record<string, Scalar> = {}) =>
    Object.entries(written).map(([name, text]): [string, McpValue] => [
      name,
      named(name, expand(String(text), project), String(text)),
    ]);

  /** An argument or an address is a secret if a variable that is one goes into it. */
  function word(written: Scalar, looksSecret = false): McpValue {
    const [text, value] = [String(written), expand(String(written), project)];
    return looksSecret || secretVariablesIn(text, notSecret).length > 0 ? asSecret(value, text) : value;
  }

  function env(): Record<string, McpValue> {
    const text = server.envFile ? readText(server.envFile, 'Correct its "envFile"') : "";
    const ofFile = Object.entries(parseEnv(plainLines(text)))
      .filter(([name]) => variableSchema.safeParse(name).success)
      .map(([name, value = ""]) => [name, named(name, value)]);
    return Object.fromEntries([...ofFile, ...table(server.env)]);
  }

  return { variables, hide, word, env, headers: () => Object.fromEntries(table(server.headers)) };
}
