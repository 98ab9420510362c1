import type { BuiltinService } from "../sdk/builtin.ts";
import { files } from "../services/files/interface.ts";
import { lean } from "../services/lean/interface.ts";
import { math } from "../services/math/interface.ts";
import { mcp } from "../services/mcp/interface.ts";
import { model } from "../services/model/interface.ts";
import { pdf } from "../services/pdf/interface.ts";
import { search } from "../services/search/interface.ts";
import { shell } from "../services/shell/interface.ts";
import { web } from "../services/web/interface.ts";

/** By the name that `use` takes, which is also the service's folder. */
export const builtinServices: ReadonlyMap<string, BuiltinService> = new Map(
  Object.entries({ files, shell, model, search, web, pdf, mcp, lean, math }),
);
