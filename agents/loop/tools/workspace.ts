import type { Access } from "../access.ts";
import { fileTools } from "./files.ts";
import { memoryTools } from "./memory.ts";
import { pdfTools } from "./pdf.ts";
import { searchTools } from "./search.ts";
import { shellTools } from "./shell.ts";
import type { Tools } from "./tool.ts";
import { webTools } from "./web.ts";

/** The tools that need nothing but handles, and so work in an isolate too. */
export const workspaceTools = (access: Access): Tools => ({
  ...fileTools(access),
  ...searchTools(access),
  ...shellTools(access),
  ...webTools(access),
  ...pdfTools(access),
  ...memoryTools(access),
});
