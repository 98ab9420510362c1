/** The entry point of `dist/server.cjs`. */
export { SetupError } from "../../runtime/errors.ts";
export { backupCommand, restoreCommand } from "./backup.ts";
export { serveCommand } from "./serve.ts";
export { changeTokenCommand, createTokenCommand, listTokensCommand, revokeTokenCommand } from "./tokens.ts";
