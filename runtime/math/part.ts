/** What the `math` service adds to a composition. */
import { join } from "node:path";
import { math, mathTools } from "../../services/math/interface.ts";
import { readOnly } from "../front-composition.ts";
import { inPackage, realPath } from "../places.ts";
import type { Part } from "../settings/part.ts";
import type { Settings } from "../settings/schema.ts";
import { hasPython, pythonPrefix } from "./python.ts";

/** The service, its toolset and the handle on it all have this name. */
export const mathName = "math";

/** Python sees its own prefix and the engine's files, read-only. */
function withPython(service: object): Part["services"] {
  const [prefix, scripts] = [realPath(pythonPrefix()), realPath(inPackage("dist/math"))];
  const python = { program: join(prefix, "bin/python"), engine: join(scripts, "main.py") };
  return {
    "math-files": { use: "files", root: "/" },
    [mathName]: { ...service, python, grants: { python: readOnly("math-files", [prefix, scripts]) } },
  };
}

export function mathPart(settings: Pick<Settings, "math">): Part {
  const service = { use: "math", ...settings.math };
  const tools = Object.keys(mathTools);
  return {
    services: hasPython() ? withPython(service) : { [mathName]: service },
    grants: { [mathName]: { service: mathName, ops: Object.keys(math.ops) } },
    toolsets: {
      [mathName]: { name: mathName, kind: "own", targets: "name", catalog: mathName, readOnly: tools },
    },
  };
}
