/** Reads a file that a person wrote for the prompt. */
import { failureOf } from "../../sdk/errors.ts";
import { hasUtf16, notUtf8, plainLines } from "../../sdk/saved.ts";
import type { Access } from "./access.ts";

export async function readWritten(access: Access, file: string, range = {}, signal?: AbortSignal) {
  const { text, next } = await access
    .file<{ text: string; next: number | null }>("read", file, range, signal)
    .catch((error) => {
      // The files service's advice is for a program.
      throw /not UTF-8/.test(failureOf(error).message) ? new Error(`it is ${notUtf8}`) : error;
    });
  if (hasUtf16(text)) throw new Error(`it is ${notUtf8}`);
  return { text: plainLines(text), next };
}
