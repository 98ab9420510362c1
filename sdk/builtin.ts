import type { ZodType } from "zod";
import type { ServiceInterface } from "./protocol.ts";

/** Where one key comes from. `at` is the place in the service's options that says so. */
export interface KeySource {
  name: string;
  at: string[];
  keyEnv?: string;
  keyFile?: string;
  /** It need not be one word, and a variable's value is kept exactly. */
  anyText?: boolean;
}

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
  /** Programs that come with Nucleus, which commands then find on their PATH. */
  programs?: ("rg" | "ast-grep")[];
  /** It gets the host's network. */
  network?: boolean | ((settings: Record<string, unknown>) => boolean);
  /** The composition may give it `grants`, as it may a module. */
  holdsGrants?: boolean;
  /** The keys that it alone gets: as a JSON object by name, in the variable `KEYS`. */
  keys?(settings: Record<string, unknown>): KeySource[];
}
