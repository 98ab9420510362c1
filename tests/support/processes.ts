import { readFileSync } from "node:fs";

export const readProc = (path) => {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
};
export const childrenOf = (pid) => readProc(`${pid}/task/${pid}/children`).split(" ").filter(Boolean);

export const descendantsOf = (pid) => childrenOf(pid).flatMap((child) => [child, ...descendantsOf(child)]);
export const isRunning = (pid) => /^State:\s+[^ZX]/m.test(readProc(`${pid}/status`));
export const isGuest = (pid) => /^\S*node\0/.test(readProc(`${pid}/cmdline`));
