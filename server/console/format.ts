/** Numbers and times, for a person. */
import type { Kind } from "../../runtime/hosting/runs/shapes.ts";

export const kindNames: Record<Kind, string> = {
  chat: "Chat",
  ask: "Ask",
  prove: "Prove",
  ultramath: "Ultramath",
  quorum: "Quorum",
};

export const whole = (count: number): string => count.toLocaleString("en");
export const compact = (count: number): string => count.toLocaleString("en", { notation: "compact" });

export function bytes(count: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), 4);
  const amount = (count / 1024 ** power).toLocaleString("en", { maximumFractionDigits: 1 });
  return `${amount} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** As a stopwatch shows it: 0:07, 12:30, 1:02:03. */
export function clock(seconds: number): string {
  const total = Math.max(Math.floor(seconds), 0);
  const [hours, minutes] = [Math.floor(total / 3600), Math.floor(total / 60) % 60];
  const padded = (part: number) => `${part}`.padStart(2, "0");
  return `${hours > 0 ? `${hours}:${padded(minutes)}` : minutes}:${padded(total % 60)}`;
}

export function ago(time: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}

/** The server's messages start in lower case, to follow a program's name. One that starts with a name keeps it. */
export const sentence = (message: string): string =>
  message.replace(/^(the|this|that|there|an?|your?|it|no|only|too|give|write) /, (word) =>
    word.replace(/./, (first) => first.toUpperCase()),
  );
