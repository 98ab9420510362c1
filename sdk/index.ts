import type { ProgramContext, ServiceDefinition } from "./types.ts";

export * as z from "zod";
export type { CommandChunk, CommandResult } from "./command.ts";
export { type ErrorCode, NucleusError } from "./errors.ts";
export type {
  CallContext,
  CallOptions,
  Child,
  DetachedCall,
  Grants,
  Handle,
  Narrowing,
  ProgramContext,
  ServiceDefinition,
  SpawnOptions,
  Stream,
} from "./types.ts";

/** Adds types to a program's default export. `Names` are the handles that it expects. */
export function defineProgram<Args = unknown, Names extends string = string, Result = unknown>(
  program: (context: ProgramContext<Args, Names>) => Promise<Result>,
): (context: ProgramContext<Args, Names>) => Promise<Result> {
  return program;
}

/** Adds types to a service's default export: each handler's input is inferred from its schema. */
export function defineService<Inputs>(service: ServiceDefinition<Inputs>): ServiceDefinition<Inputs> {
  return service;
}
