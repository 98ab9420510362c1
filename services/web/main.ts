import { defineService } from "../../sdk/index.ts";
import { web } from "./interface.ts";

export default defineService({ targets: web.targets, ops: {} });
