/** Servers send null, an empty string or nothing for a field that they do not mean. */
import * as z from "zod";

export const text = z.string().nullish();

export const label = z
  .string()
  .max(256)
  .nullish()
  .transform((given) => given || undefined);

export const count = z.int().min(0).optional().catch(undefined);

/** A call's arguments, which some servers send as an object. */
export const json = z
  .unknown()
  .optional()
  .transform((given) => (typeof given === "string" ? given : given == null ? "" : JSON.stringify(given)));
