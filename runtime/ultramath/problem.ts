/** The problem's text. A file is read through a handle, and a PDF by the confined parser. */
import { failureOf } from "../../sdk/errors.ts";
import { plainLines } from "../../sdk/saved.ts";
import type { Handle } from "../../sdk/types.ts";
import { pdfTextSchema } from "../../services/pdf/interface.ts";
import { SetupError } from "../errors.ts";
import { shown } from "../places.ts";
import type { Reach } from "./reach.ts";
import type { Setup } from "./state.ts";

const longestProblem = 200_000;
const tooLong = `is over ${longestProblem} characters. State it briefly, and keep the rest in the project for the members to read`;
const notText = "is not UTF-8 text. Save it as UTF-8, or as a PDF whose name ends in .pdf.";

async function textIn(
  file: string,
  reach: Reach,
  pdf: Handle | undefined,
  warn: (text: string) => void,
): Promise<string> {
  const { from, target } = reach.at(file, "read");
  if (!/\.pdf$/i.test(file)) return (await from.call<{ text: string }>("read", target)).text;
  if (!pdf) throw new Error("no grant allows reading PDFs");
  const lend = { files: { from, ops: ["read"] } };
  const { pages, next, warning } = pdfTextSchema.parse(
    await pdf.call("read", target, { maxChars: longestProblem }, { lend }),
  );
  if (next) throw new Error(`it ${tooLong}.`);
  const text = pages.map((page) => page.text).join("\n\n");
  warn(warning ?? "formulas in a PDF lose their layout, so check the problem in report.md");
  return text;
}

/** Throws a `SetupError` that names the cause. */
export async function readProblem(
  given: { text?: string; file?: string },
  reach: Reach,
  pdf: Handle | undefined,
  warn: (text: string) => void,
): Promise<Setup["problem"]> {
  const { file } = given;
  const name = file === undefined ? "the problem" : shown(file);
  const raw =
    file === undefined
      ? (given.text ?? "")
      : await textIn(file, reach, pdf, warn).catch((error) => {
          const { message } = failureOf(error);
          throw new SetupError(
            /not UTF-8/.test(message) ? `${name} ${notText}` : `${name} cannot be the problem: ${message}`,
          );
        });
  const text = plainLines(raw).trim().toWellFormed();
  if (!text) throw new SetupError(`${name} is empty.`);
  if (text.includes("\0")) throw new SetupError(`${name} ${notText}`);
  if (text.length > longestProblem) throw new SetupError(`${name} ${tooLong}.`);
  return { text, file };
}
