import type { Access } from "../access.ts";
import type { Tools } from "./tool.ts";

export const pdfTools = (_access: Access): Tools => ({});
