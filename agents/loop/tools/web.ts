import type { Access } from "../access.ts";
import type { Tools } from "./tool.ts";

export const webTools = (_access: Access): Tools => ({});
