/** What makes a random test repeatable: `SEED` picks its cases, and `ROUNDS` says how many. */
import { createHash } from "node:crypto";

function wholeNumberIn(name, otherwise) {
  const text = process.env[name];
  if (!text) return otherwise;
  if (!/^\d+$/.test(text)) throw new Error(`${name} must be a whole number, not "${text}"`);
  return Number(text);
}

export const seed = wholeNumberIn("SEED", 1);

export const rounds = (usual) => wholeNumberIn("ROUNDS", usual);

/** Numbers from 0 up to 1 that depend on `seed` and `name` alone, so that one round can be run again by itself. */
export function randomFor(name) {
  let drawn = 0;
  return () => createHash("sha256").update(`${seed} ${name} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}
