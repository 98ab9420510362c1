/** Bad usage, a bad configuration or an unfit host. The message says what to do, and the exit status is 2. */
export class SetupError extends Error {}

/** A user's module that cannot be loaded. */
export class ModuleError extends SetupError {}
