import { NucleusError } from "../../../sdk/errors.ts";

/** The question is fair, but has no exact answer here. The message becomes the result's note. */
export class Unknown extends Error {}

export const invalid = (advice: string) => new NucleusError("invalid", advice);

export const tooLarge = (what: string) =>
  invalid(`${what} is too large to expand exactly. Use lower powers, or check it in parts.`);
