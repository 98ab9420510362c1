/** A line of a ledger, version 1. */
import { type KeyObject, sign, verify } from "node:crypto";
import * as z from "zod";
import { sha256 } from "../../../kernel/audit/payload.ts";
import { type Entry, entrySchema } from "./entries.ts";

/** The scope of the chain that has every entry. Each other chain has one project's. */
export const wholeServer = "*";
export const hashOf = (line?: string): string => (line === undefined ? "0".repeat(64) : sha256(line));

const linkSchema = z.object({ scope: z.string(), seq: z.int().min(1), at: z.string(), prev: z.string() });
type Link = z.infer<typeof linkSchema>;
export type Line = Link & Entry;

/** What a seal signs begins with a brace, so neither signature can stand for the other. */
const signed = (body: string) => Buffer.from(`nucleus ledger\n${body}`);
const ending = /,"signature":"([A-Za-z0-9+/]{85}[AQgw]==)"\}$/;

export function signLine(link: Link, entry: Entry, key: KeyObject): string {
  const body = JSON.stringify({ v: 1, ...link, ...entry });
  return `${body.slice(0, -1)},"signature":"${sign(null, signed(body), key).toString("base64")}"}`;
}

/** Nothing is parsed until its signature holds. A line that this key signed and we cannot read is a later release's. */
export function openLine(text: string, key: KeyObject): Line | "unsigned" | "newer" {
  const found = ending.exec(text);
  const body = `${text.slice(0, found?.index)}}`;
  if (!found?.[1] || !verify(null, signed(body), key, Buffer.from(found[1], "base64"))) return "unsigned";
  const value = JSON.parse(body);
  const [link, entry] = [linkSchema.safeParse(value).data, entrySchema.safeParse(value).data];
  return value.v === 1 && link && entry ? { ...link, ...entry } : "newer";
}
