/** The Python that `nucleus setup math` installs. */
import { condaPrefix, fetchFromConda, isFetched } from "../conda.ts";

const packages = ["python=3.13", "sympy=1.14.0", "mpmath=1.3.0"];

export const pythonPrefix = (): string => condaPrefix("math");

export const hasPython = (): boolean => isFetched("math");

/** Gives the prefix. */
export const fetchPython = (say?: (progress: string) => void): string =>
  fetchFromConda("math", packages, say);
