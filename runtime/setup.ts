/** The heavy or optional parts, which `nucleus setup NAME` adds to the user's cache folder. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { quoted } from "../sdk/quote.ts";
import { condaPrefix, fetchFromConda, isFetched } from "./conda.ts";
import { suggest } from "./config/document.ts";
import { SetupError } from "./errors.ts";
import { findIsolateAddon, isolatedVmFolder, isolatedVmVersion } from "./host.ts";
import { hasHelper, leanVersion, ownToolchain } from "./lean/toolchain.ts";
import { fetchPython, hasPython } from "./math/python.ts";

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

async function installIsolates(say: (progress: string) => void): Promise<void> {
  const folder = isolatedVmFolder();
  const wanted = `isolated-vm@${isolatedVmVersion}`;
  say(`fetching ${wanted} from npm into ${folder}`);
  mkdirSync(dirname(folder), { recursive: true });
  // Installed beside its place and then moved, so that no run sees half of it.
  const draft = mkdtempSync(`${folder}.`);
  try {
    const npm = spawn(
      "npm",
      ["install", "--prefix", draft, "--global=false", "--ignore-scripts", "--loglevel=error", wanted],
      {
        cwd: draft,
        stdio: ["ignore", 2, 2],
        env: { ...process.env, PATH: `${dirname(process.execPath)}${delimiter}${process.env.PATH}` },
      },
    );
    const [status] = await once(npm, "exit").catch(() => ["missing"]);
    if (status !== 0)
      throw new SetupError(`npm could not install ${wanted}. Check that npm works, and try again.`);
    if (findIsolateAddon()) return;
    rmSync(folder, { recursive: true, force: true });
    renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  if (!findIsolateAddon()) {
    throw new SetupError(
      `${wanted} has no build for Node ${process.versions.node} on this machine. Use Node 24 or 26.`,
    );
  }
}

export const llamaServer = (): string => join(condaPrefix("llama"), "bin/llama-server");

/** Small enough for any laptop, and trained to call tools. */
export const smallModel = "Qwen/Qwen2.5-0.5B-Instruct-GGUF:Q8_0";

export const parts: ReadonlyMap<string, Part> = new Map(
  Object.entries<Part>({
    isolates: {
      description: "isolated-vm, which npm leaves out when it runs on a Node older than 24",
      isInstalled: () => findIsolateAddon() !== undefined,
      install: installIsolates,
    },
    lean: {
      description: `Lean ${leanVersion}, which checks proofs (3.7 GB)`,
      isInstalled: () => isFetched("lean") && hasHelper(ownToolchain()),
      async install(say) {
        fetchFromConda("lean", [`lean4=${leanVersion}`], say);
        // Loaded late, as it starts a run, which may itself set a part up.
        await (await import("./lean/build.ts")).buildHelper(ownToolchain(), say);
      },
    },
    math: {
      description: "Python with SymPy and mpmath, for the symbolic and numerical tools of the math service",
      isInstalled: hasPython,
      install: async (say) => void fetchPython(say),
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
