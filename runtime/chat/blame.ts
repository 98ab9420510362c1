import type { Ending } from "../../agents/loop/interface.ts";

/** Whether an agent stopped short by the model's own doing, and so would again. Else the server or the host failed. */
export const isModelsOwn = ({
  stop,
  error = "",
}: {
  stop?: Ending["stop"] | "timeout";
  error?: string;
}): boolean =>
  stop === "length" ||
  stop === "turn_limit" ||
  /^the model (refused|gave no answer)$|compaction cannot make enough room/.test(error);
