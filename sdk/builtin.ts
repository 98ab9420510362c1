import type { ZodType } from "zod";
import type { ServiceInterface } from "./protocol.ts";

/** What a built-in service's `interface.ts` tells the runtime, which never loads its implementation. */
export interface BuiltinService extends ServiceInterface {
  /** Its keys in a composition. They reach it as `settings`, with paths made absolute. */
  options: Record<string, ZodType>;
  /** The option that names the folder that its path targets lie in. */
  rootOption?: string;
  /** The option that names a file for it to append to, which no file capability can reach. */
  logOption?: string;
  /** If its handles can be mounted in a command: the ops that reading needs, and names that stay read-only. */
  mount?(settings: Record<string, unknown>): { readOps: string[]; protect: string[] };
  /** The kernel ops that it needs, and on what. It gets them as the handle `kernel`. */
  kernelGrant?: { ops: string[]; scope: string[] };
}
