/** Bad usage, a bad configuration or an unfit host. The message says what to do, and the exit status is 2. */
export class SetupError extends Error {}

/** A user's module that cannot be loaded. */
export class ModuleError extends SetupError {}

/** Something that a person asked of a conversation, and that cannot be done as things stand. */
export class Refused extends Error {}
