/** The commands that prepare a host: doctor, setup and init --example. */
import { resolve } from "node:path";
import { examineHost, type Finding } from "../runtime/doctor.ts";
import { SetupError } from "../runtime/errors.ts";
import { copyExample } from "../runtime/init.ts";
import { stateFolderOf } from "../runtime/places.ts";
import { parts, setUp, type Usage } from "../runtime/setup.ts";
import { quoted } from "../sdk/quote.ts";
import { inert, paint, print, printJson, say } from "./text.ts";

const colours = { ok: "green", warning: "yellow", failed: "red" } as const;

export async function doctorCommand(flags: { json?: boolean; stateDir?: string }): Promise<number> {
  const findings: Finding[] = [];
  for await (const finding of examineHost(stateFolderOf(flags))) {
    findings.push(finding);
    if (flags.json) continue;
    const { check, status, detail } = finding;
    const [first, ...rest] = detail.split("\n").map(inert);
    print(
      `${paint(colours[status], status.padEnd(7), process.stdout)} ${check.padEnd(10)} ${first}`,
      ...rest.map((line) => `    ${line}`),
    );
  }
  const ok = findings.every(({ status }) => status !== "failed");
  if (flags.json) printJson({ ok, checks: findings });
  return ok ? 0 : 2;
}

/** For a command whose standard output is its own. */
export async function requireFitHost(flags: { stateDir?: string }): Promise<void> {
  const failed: string[] = [];
  for await (const { check, status, detail } of examineHost(stateFolderOf(flags))) {
    say(`${status} ${check}: ${detail}`);
    if (status === "failed") failed.push(check);
  }
  if (failed.length > 0) throw new SetupError(`this host failed these checks: ${failed.join(", ")}.`);
}

const usageLines = (usage?: Usage) =>
  usage ? [`The program is ${usage.program}`, usage.explanation, `  ${usage.example}`].map(inert) : [];

export async function setupCommand(name: string | undefined, flags: { json?: boolean }): Promise<number> {
  const added = name !== undefined && (await setUp(name, say));
  const listed = [...parts]
    .filter(([part]) => name === undefined || part === name)
    .map(([part, { description, isInstalled, usage }]) => {
      const installed = isInstalled();
      return { name: part, installed, description, usage: installed ? usage?.() : undefined };
    });
  if (flags.json) printJson({ parts: listed });
  else if (name !== undefined)
    print(`${name} is ${added ? "now" : "already"} installed.`, ...usageLines(listed[0]?.usage));
  else
    print(
      ...listed.map(
        (part) => `${part.name} (${part.installed ? "installed" : "not installed"}): ${part.description}`,
      ),
    );
  return 0;
}

const forShell = (word: string) => (/^[\w./-]+$/.test(word) ? word : quoted(word));

export function exampleCommand(
  folder: string,
  { example, json }: { example: string; json?: boolean },
): number {
  const command = ["nucleus", ...copyExample(example, folder)];
  if (json) printJson({ ok: true, folder: resolve(folder), command });
  else print(`Copied the example "${example}". Try it with:`, inert(`  ${command.map(forShell).join(" ")}`));
  return 0;
}
