/** The heavy or optional parts, which `nucleus setup NAME` adds to the user's cache folder. */
import { join } from "node:path";
import { quoted } from "../sdk/quote.ts";
import { condaPrefix, fetchFromConda, isFetched } from "./conda.ts";
import { suggest } from "./config/document.ts";
import { SetupError } from "./errors.ts";
import { hasIsolates, installIsolates } from "./isolates.ts";
import { hasHelper, leanVersion, ownToolchain } from "./lean/toolchain.ts";
import { fetchPython, hasPython } from "./math/python.ts";
import { fetchTemporal, hasTemporal, temporalProgram } from "./temporal.ts";

export interface Usage {
  program: string;
  /** A shell command that starts the program. */
  example: string;
  explanation: string;
}

export interface Part {
  description: string;
  isInstalled(): boolean;
  install(say: (progress: string) => void): Promise<void>;
  /** For a part that the user starts. */
  usage?(): Usage;
}

export const llamaServer = (): string => join(condaPrefix("llama"), "bin/llama-server");

/** Small enough for any laptop, and trained to call tools. */
export const smallModel = "Qwen/Qwen2.5-0.5B-Instruct-GGUF:Q8_0";

export const parts: ReadonlyMap<string, Part> = new Map(
  Object.entries<Part>({
    isolates: {
      description: "isolated-vm, which npm leaves out when it runs on a Node older than 24",
      isInstalled: hasIsolates,
      install: installIsolates,
    },
    lean: {
      description: `Lean ${leanVersion}, which checks proofs (3.7 GB)`,
      isInstalled: () => isFetched("lean") && hasHelper(ownToolchain()),
      async install(say) {
        fetchFromConda("lean", [`lean4=${leanVersion}`], say);
        // Loaded late, as it starts a run, and so brings the kernel with it.
        await (await import("./lean/build.ts")).buildHelper(ownToolchain(), say);
      },
    },
    math: {
      description: "Python with SymPy and mpmath, for the symbolic and numerical tools of the math service",
      isInstalled: hasPython,
      install: async (say) => void fetchPython(say),
    },
    temporal: {
      description:
        "Temporal's SDK (275 MB) and server, which run proof searches and batches on several hosts",
      isInstalled: hasTemporal,
      install: fetchTemporal,
      usage: () => ({
        program: temporalProgram(),
        example: `${quoted(temporalProgram())} server start-dev --headless --ip 127.0.0.1`,
        explanation: "To start a server for trying it out, at 127.0.0.1:7233, run:",
      }),
    },
    llama: {
      description: "llama.cpp for the CPU, which serves a model on this machine",
      isInstalled: () => isFetched("llama"),
      // Left to choose, conda takes a CUDA build wherever it finds a driver.
      install: async (say) => void fetchFromConda("llama", ["llama.cpp=*=cpu*"], say),
      usage: () => ({
        program: llamaServer(),
        example: `${quoted(llamaServer())} --hf-repo ${smallModel} --ctx-size 8192 --port 8080`,
        explanation:
          "To fetch a small model from Hugging Face and serve it at http://127.0.0.1:8080/v1, run:",
      }),
    },
  }),
);

/** False if the part was there already. */
export async function setUp(name: string, say: (progress: string) => void): Promise<boolean> {
  const part = parts.get(name);
  if (!part) throw new SetupError(`there is no part "${name}". ${suggest(name, parts.keys())}`);
  if (part.isInstalled()) return false;
  await part.install(say);
  return true;
}
