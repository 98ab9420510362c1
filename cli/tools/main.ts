/** `nucleus new tool` and `nucleus tools`. */
import { loadStartable } from "../../runtime/attended.ts";
import { shown, stateFolderOf } from "../../runtime/places.ts";
import { userSettingsFile } from "../../runtime/settings/file.ts";
import { type OfferOptions, offerOfSettings } from "../../runtime/toolbox/offer.ts";
import { openTools } from "../../runtime/toolbox/session.ts";
import { writeTool } from "../../runtime/tools/scaffold.ts";
import { quoted } from "../../sdk/quote.ts";
import { askAtTerminal, person } from "../approve.ts";
import { argumentsIn } from "../arguments.ts";
import { runLoaded } from "../run.ts";
import { onEndingSignals } from "../signals.ts";
import { clipped, inert, paint, print, printJson, readable, say } from "../text.ts";

type Flags = OfferOptions & { json?: boolean };

export function newToolCommand(name: string, { dir }: { dir: string }): number {
  const { module, test } = writeTool(name, dir);
  const word = (path: string) => (/^[\w./][\w./-]*$/.test(path) ? path : quoted(path));
  const lines = [
    `Wrote ${shown(module)} and ${shown(test)}. Run the policy test with:`,
    `  nucleus run ${word(shown(test))}`,
    `To give it to agents, add this to ${userSettingsFile()}:`,
    `  "tools": { "${name}": { "use": ${JSON.stringify(module)} } }`,
    "If it lies in the project, run nucleus trust after each change. Then try it:",
    `  nucleus tools call ${name} '{"name": "world"}'`,
  ];
  print(...lines.map(inert));
  return 0;
}

export async function listCommand({ json, ...flags }: Flags): Promise<number> {
  const options = { ...flags, onWarning: say };
  await using session = await openTools(await offerOfSettings(options), options);
  const tools = await session.list();
  const width = Math.max(...tools.map(({ name }) => name.length));
  const lines = tools.map(
    ({ name, description }) =>
      `${paint("bold", name.padEnd(width), process.stdout)}  ${inert(clipped(description.split(/(?<=\.)\s|\n/)[0] ?? "", 100))}`,
  );
  if (json) printJson({ tools });
  else print(...lines);
  return 0;
}

export async function callCommand(name: string, written: string, { json, ...flags }: Flags): Promise<number> {
  const args = argumentsIn(written, `Put it in single quotes: '{"path": "README.md"}'`);
  const options = { ...flags, onWarning: say };
  const { ask, close } = askAtTerminal();
  const stop = new AbortController();
  onEndingSignals(() => stop.abort());
  await using session = await openTools(await offerOfSettings(options), options, ask && { ask, person });
  const { text, images, failed = false } = await session.call(name, args, stop.signal).finally(close);
  if (json) printJson({ ok: !failed, text, images, out: session.out });
  else {
    print(readable(text.trimEnd()));
    say(`recorded in ${shown(session.out)}`);
  }
  return failed ? 1 : 0;
}

export async function scriptCommand(file: string, flags: Flags): Promise<number> {
  const plan = await offerOfSettings({ ...flags, onWarning: say }, file);
  return runLoaded(await loadStartable(plan, stateFolderOf(flags), say), flags);
}
