import { defineProgram } from "nucleus-runtime/sdk";

export default defineProgram(async ({ args, handles: { work, gate } }) => {
  if (args !== "idle") return (await work?.call("read", "file.txt"))?.text;
  await gate?.call("arrive");
  return new Promise(() => {});
});
