/** Has `require` take a bundle's bytecode from the warm folder. Node's own compile cache would write at run time. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { asFunction, precompiled } from "./warm.ts";

const { extensions } = createRequire("/");

extensions[".cjs"] = (module, file) => {
  const script = precompiled(asFunction(readFileSync(file, "utf8")), file);
  if (!script) return extensions[".js"]?.(module, file);
  script.runInThisContext()(module.exports, createRequire(file), module, file, dirname(file));
};
