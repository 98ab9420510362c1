/** The composition behind `nucleus math`: one call, which the front makes. */
import { join } from "node:path";
import { failureOf } from "../../sdk/errors.ts";
import { type MathResult, mathDefaults, resultSchema } from "../../services/math/interface.ts";
import { startAttended } from "../attended.ts";
import { Refused, SetupError } from "../errors.ts";
import { attendedBy } from "../front-composition.ts";
import { stateFolderOf } from "../places.ts";
import { newRunId } from "../run.ts";
import { loadSettings, projectFolder } from "../settings/load.ts";
import { mathName, mathPart } from "./part.ts";

export interface MathOptions {
  project?: string;
  settings?: string;
  stateDir?: string;
}

type Say = (progress: string) => void;

export function mathComposition(ops: string[], options: MathOptions, say: Say) {
  const stateFolder = stateFolderOf(options);
  const { settings } = loadSettings(projectFolder(options.project), stateFolder, options.settings, say);
  return {
    version: 1,
    out: join(stateFolder, "runs", newRunId()),
    services: mathPart(settings).services,
    ...attendedBy("caller", { [mathName]: { service: mathName, ops } }),
    commands: { limits: { memoryMb: settings.math?.memoryMb ?? mathDefaults.memoryMb } },
  };
}

export async function callMath(
  { tool, args }: { tool: string; args: object },
  options: MathOptions,
  say: Say,
  signal: AbortSignal,
): Promise<MathResult & { out: string }> {
  const config = mathComposition([tool], options, say);
  const { context, lost, close, out } = await startAttended({ config }, stateFolderOf(options), {}, say);
  try {
    const result = await Promise.race([lost, context.handle(mathName).call(tool, ".", args, { signal })]);
    return { ...resultSchema.parse(result), out };
  } catch (error) {
    if (signal.aborted) throw new Refused("the call was stopped, so there is no result.");
    throw new SetupError(failureOf(error).message);
  } finally {
    await close();
  }
}
