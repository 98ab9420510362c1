/** From the settings' words to the ops that wait for a person. */
import type { ServiceInterface } from "../../sdk/protocol.ts";
import { shell } from "../../services/shell/interface.ts";
import { web } from "../../services/web/interface.ts";

export function asked({ ops }: ServiceInterface, written: string[] = []): string[] {
  const wants = (op: string) =>
    written.includes(op) || written.includes("all") || (written.includes("changes") && !ops[op]?.readOnly);
  return Object.keys(ops).filter(wants);
}

/** Each of these runs a command, so asking for one alone would leave the others as a way around. */
export function askedOfShell(written?: string[]): string[] {
  const [ops, running] = [asked(shell, written), ["run", "open", "send", "start"]];
  const others = ops.filter(
    (op) => !running.includes(op) && written?.some((entry) => entry === op || entry === "all"),
  );
  return ops.some((op) => running.includes(op)) ? [...running, ...others] : others;
}

/** Likewise, each of these can do what those before it do. */
export function askedOfWeb(written?: string[]): string[] {
  const [ops, reading, sending] = [asked(web, written), ["fetch", "download"], ["request", "connect"]];
  const asksToRead = reading.some((op) => ops.includes(op));
  const asksToSend = asksToRead || sending.some((op) => ops.includes(op));
  return [...new Set([...ops, ...(asksToRead ? reading : []), ...(asksToSend ? sending : [])])];
}
