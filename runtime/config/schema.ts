/** The shape of a composition. The published JSON Schemas are made from this. */
import * as z from "zod";
import { agentFields, placesSchema } from "../../agents/loop/interface.ts";
import { stepSchemas } from "../../agents/script/interface.ts";
import { toolboxFields } from "../../agents/toolbox/interface.ts";
import { defaultLimits, type Isolation, type Limits } from "../../kernel/core/policy.ts";
import type { BuiltinService } from "../../sdk/builtin.ts";
import { argumentSchema, commandFields, commandLimitsSchema, variableSchema } from "../../sdk/command.ts";
import { delaySchema, grantFields, nameSchema, pathSchema as path } from "../../sdk/grants.ts";
import { builtinServices } from "../builtins.ts";

const modulePath = path.regex(/^\.{0,2}\//).describe('Your own module, such as "./probe.ts".');
export const isModulePath = (use: string): boolean => modulePath.safeParse(use).success;

const rootGrant = z.strictObject({
  service: z.string().describe('A service of this file, or "kernel".'),
  ...grantFields,
  ops: grantFields.ops.min(1, "name at least one operation").describe("The operations allowed."),
});
const rootGrants = z.record(nameSchema, rootGrant).default({});

const isolation = z.enum(["process", "isolate"]).default("process");
const guestLimits = z
  .strictObject({
    memoryMb: z
      .int()
      .min(8)
      .max(1 << 20)
      .optional()
      .describe("The default is 512 for a process, and 128 for an isolate."),
    tasks: z
      .int()
      .min(24)
      .max(1 << 15)
      .optional()
      .describe("Threads and processes in its sandbox. The default is 64."),
    cpuMs: delaySchema
      .min(1)
      .optional()
      .describe("CPU time. The default is 10000 for a program in an isolate."),
    timeMs: delaySchema.min(1).optional().describe("Time on the clock."),
  })
  .default({});
const settings = z.unknown().optional().describe("Any JSON. The module gets it as settings.");

const scriptProgram = z.strictObject({
  use: z.literal("script"),
  script: path.optional(),
  steps: z.array(z.record(z.string(), z.unknown())).optional().describe("In place of a script's file."),
  isolation,
  limits: guestLimits,
});
const commandProgram = z.strictObject({
  use: z.literal("command"),
  argv: z
    .tuple([argumentSchema.min(1)], argumentSchema)
    .describe("Runs with every file and web handle that the program holds."),
  cwd: commandFields.cwd,
});
export const moduleProgram = z.strictObject({ use: modulePath, settings, isolation, limits: guestLimits });

export interface BuiltinProgram {
  schema: z.ZodType<{
    use: string;
    isolation?: Isolation;
    limits?: z.infer<typeof guestLimits>;
    script?: string;
    steps?: Record<string, unknown>[];
  }>;
  /** Where it runs, unless its entry says. */
  isolation: Isolation;
}

export const builtinPrograms: ReadonlyMap<string, BuiltinProgram> = new Map(
  Object.entries({
    script: { schema: scriptProgram, isolation: "process" },
    command: { schema: commandProgram, isolation: "front" },
    conversation: {
      schema: z.strictObject({ use: z.literal("conversation"), ...placesSchema.shape }),
      isolation: "front",
    },
    chat: {
      schema: z.strictObject({ use: z.literal("chat"), ...agentFields, limits: guestLimits }),
      isolation: "process",
    },
    toolbox: {
      schema: z.strictObject({ use: z.literal("toolbox"), ...toolboxFields, limits: guestLimits }),
      isolation: "process",
    },
    plugin: {
      schema: z.strictObject({ use: z.literal("plugin"), limits: guestLimits }),
      isolation: "process",
    },
    prover: {
      schema: z.strictObject({ use: z.literal("prover"), limits: guestLimits }),
      isolation: "process",
    },
    structured: {
      schema: z.strictObject({ use: z.literal("structured"), limits: guestLimits }),
      isolation: "isolate",
    },
    code: { schema: z.strictObject({ use: z.literal("code"), limits: guestLimits }), isolation: "isolate" },
  }),
);

const everyService = {
  limits: guestLimits,
  timeoutMs: delaySchema.min(1).optional().describe("The deadline of a call that names none."),
};

export const builtinService = (use: string, { options, holdsGrants }: BuiltinService) =>
  z.strictObject({
    ...options,
    use: z.literal(use),
    ...everyService,
    ...(holdsGrants && { grants: rootGrants }),
  });

export const moduleService = z.strictObject({
  use: modulePath,
  as: z
    .enum(["tool", "catalog"])
    .optional()
    .describe(
      'A tool gets a fetch that uses its handle "web". A catalog only lists the module\'s ops as tools.',
    ),
  settings,
  isolation,
  ...everyService,
  grants: rootGrants,
  folders: z
    .record(nameSchema, z.strictObject({ path, write: z.boolean().optional() }))
    .default({})
    .describe("Host folders, each mounted at /mnt/NAME."),
  network: z.boolean().optional().describe("Gives it the host's whole network."),
  env: z.array(z.string().min(1)).default([]).describe("Environment variables that it gets, such as keys."),
});

const runLimits = z.strictObject(
  Object.fromEntries(
    Object.entries(defaultLimits).map(([name, value]) => [
      name,
      (name.endsWith("Ms") ? delaySchema : z.int()).min(1).default(value),
    ]),
  ),
) as unknown as z.ZodType<Limits>;

const composition = <Service extends z.ZodType, Program extends z.ZodType>(
  service: Service,
  program: Program,
) =>
  z.strictObject({
    $schema: z.string().optional(),
    version: z.literal(1, 'this release reads "version": 1'),
    out: path.default("out").describe("The folder for the records."),
    services: z.record(nameSchema, service).default({}),
    programs: z.record(nameSchema, program),
    start: z
      .array(
        z.strictObject({
          program: z.string(),
          as: nameSchema.optional(),
          args: z.unknown().optional(),
          grants: rootGrants,
        }),
      )
      .min(1, "name at least one program to start"),
    limits: runLimits.optional(),
    commands: z
      .strictObject({
        toolchains: z
          .array(path)
          .optional()
          .describe("Folders that every command sees read-only, and has on its PATH."),
        env: z.array(variableSchema).optional().describe("Environment variables that every command gets."),
        limits: commandLimitsSchema.optional(),
      })
      .optional(),
  });

const script = <Step extends z.ZodType>(step: Step) =>
  z.strictObject({ $schema: z.string().optional(), note: z.string().optional(), steps: z.array(step) });

// The loader picks each entry's schema itself, because a union could only say that none of them fits.
const entry = z.record(z.string(), z.unknown());
export const compositionOutline = composition(entry, entry);
export const scriptOutline = script(entry);

export function publishedSchemas(more: Record<string, z.ZodType>): Record<string, unknown> {
  const services = [...builtinServices].map(([use, builtin]) => builtinService(use, builtin));
  const whole = {
    "config.schema.json": composition(
      z.union([...services, moduleService]),
      z.union([...builtinPrograms.values().map(({ schema }) => schema), moduleProgram]),
    ),
    "script.schema.json": script(z.union(Object.values(stepSchemas))),
    ...more,
  };
  return Object.fromEntries(
    Object.entries(whole).map(([file, schema]) => [
      file,
      {
        ...z.toJSONSchema(schema, { io: "input", target: "draft-7" }),
        allowComments: true,
        allowTrailingCommas: true,
      },
    ]),
  );
}
