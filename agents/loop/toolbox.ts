/** All the tools of one process, from the handles that it holds now. */
import type { ProcessContext } from "../../sdk/types.ts";
import type { ToolSpec } from "../../services/model/interface.ts";
import type { Access } from "./access.ts";
import type { Brief, ToolName } from "./interface.ts";
import type { Listings } from "./listings.ts";
import { runCodeTool } from "./tools/run-code.ts";
import { holdsServed, servedTools } from "./tools/served.ts";
import { specOf, type Tool, type Tools } from "./tools/tool.ts";
import { holds, type Listed, listedTool } from "./toolsets.ts";

export interface Toolbox {
  /** What the model is shown. */
  specs: ToolSpec[];
  /** Also those whose handles it lacks, so that a call to one gets the kernel's refusal, on the record. */
  tools: ReadonlyMap<string, Tool>;
}

/** Gives the same object until the tools change, so that the start of the prompt stays the same. */
export function toolboxOf(
  process: ProcessContext,
  access: Access,
  listings: Listings,
  known: Tools,
  { tools: names, served = [], viaCode }: Pick<Brief, "tools" | "served" | "viaCode">,
) {
  let current: (Toolbox & { offered: string }) | undefined;
  /** What `current` was last found to fit. */
  let fitted = { changes: -1, listed: [] as Listed[] };
  const pick = (all: Tools, some: ToolName[]) =>
    some.flatMap((name): [string, Tool][] => (all[name] ? [[name, all[name]]] : []));

  return async (signal?: AbortSignal): Promise<Toolbox> => {
    await access.refresh();
    const listed = await listings.current(signal);
    const changes = await access.refresh();
    const isSame =
      listed.length === fitted.listed.length && listed.every((one, at) => one === fitted.listed[at]);
    if (current && isSame && changes === fitted.changes) return current;
    fitted = { changes, listed };

    const [builtIn, held] = [names.filter(access.offers), listed.filter((one) => holds(access, one))];
    const heldServed = served.filter((one) => holdsServed(access, one));
    const offered = JSON.stringify([builtIn, held, listed.length, heldServed]);
    if (current?.offered === offered) return current;

    const asTools = (some: typeof listed) =>
      some.map((one): [string, Tool] => [
        one.name,
        listedTool(access, one, () => listings.markStale(one.service)),
      ]);
    const others = [...asTools(held), ...servedTools(access, heldServed)];
    const inCode = [...pick(known, builtIn), ...others];
    const code = runCodeTool(process, access, inCode, { tools: names, listed, served }, viaCode);
    const all = { ...known, run_code: code };
    const [shown, callable] = viaCode
      ? [pick(all, ["run_code"]), pick(all, ["run_code"])]
      : [
          [...pick(all, builtIn), ...others],
          [...pick(all, names), ...asTools(listed), ...servedTools(access, served)],
        ];
    current = { offered, specs: shown.map(([name, tool]) => specOf(name, tool)), tools: new Map(callable) };
    return current;
  };
}
