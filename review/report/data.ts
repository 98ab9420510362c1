/** What a report's page is given. All of it has been masked. */
import type { GrantRecord } from "../../kernel/audit/records.ts";

export interface GrantNode
  extends Pick<GrantRecord, "name" | "service" | "ops" | "scope" | "except" | "ask" | "loan"> {
  id: string;
  /** A process's path, or for a command's mounts its caller's, followed by `commandsSuffix`. */
  holder: string;
  /** Its place in the list of grants. */
  parent?: number;
  /** Equal loans for many calls are one node. */
  copies: number;
  /** Those let through by it or by what was derived from it, and their ops. */
  calls: number;
  opsUsed: string[];
  ended?: string;
}
export const commandsSuffix = "/(commands)";

export interface Budget {
  holder: string;
  name: string;
  counter: string;
  ceiling: number;
  spent: number;
}

export interface ProcessNode {
  path: string;
  isolation: string;
  /** Milliseconds from the first record. */
  from: number;
  to?: number;
  ending?: string;
  denied: number;
}

/** A call and its result are one event. Each of these is stored as its place in `strings`. */
export const textFields = [
  ...["process", "type", "id", "service", "op", "target", "decision"],
  ...["outcome", "detail", "args", "value", "mounts", "lender"],
] as const;
export type ReportEvent = { at: number; ms: number } & Record<(typeof textFields)[number], string>;

/** The replay stops at a fault, so it counts the use of grants only in records that verify. */
export const isReplayed = ({ status }: ReportData): boolean => status === "intact" || status === "unsealed";

export interface ReportData {
  run: string;
  began: number;
  status: "intact" | "unsealed" | "tampered" | "unreadable";
  /** What verifying it showed, a sentence each. */
  findings: string[];
  /** The folders that file targets are relative to. */
  roots: string[];
  /** Those that the composition grants, as against those that a process made. */
  services: string[];
  /** The ops that change files, each after its service and a space. */
  changing: string[];
  processes: ProcessNode[];
  grants: GrantNode[];
  budgets: Budget[];
  /** By counter, over all calls. */
  spent: [counter: string, amount: number][];
  strings: string[];
  /** `at`, `ms` (-1 if it has no result), and then the text fields. */
  events: number[][];
}
