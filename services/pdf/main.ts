import { defineService } from "../../sdk/index.ts";
import { pdf } from "./interface.ts";

export default defineService({ targets: pdf.targets, ops: {} });
