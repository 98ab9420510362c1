/** The run's own composition, cut down to what the run needed. */
import { dirname } from "node:path/posix";
import type { Seal } from "../../kernel/audit/seal.ts";
import type { RootGrant } from "../../kernel/core/policy.ts";
import { inStartOrder } from "../../kernel/core/processes.ts";
import { listed } from "../../kernel/core/terms.ts";
import { builtinServices } from "../../runtime/builtins.ts";
import { openDocument } from "../../runtime/config/document.ts";
import { compositionOutline } from "../../runtime/config/schema.ts";
import { everything, findCover, normalisePattern, type TargetKind } from "../../sdk/targets/index.ts";
import { ReviewError } from "../errors.ts";
import type { OnProgress } from "../merge.ts";
import { replayRun } from "../verify/index.ts";
import { createNeeds, type Need } from "./needs.ts";
import { whatIf } from "./whatif.ts";

interface Suggestion {
  sealed: boolean;
  /** What its relative paths were relative to. */
  folder: string;
  composition: Record<string, unknown>;
  changes: string[];
}

type Grants = Record<string, RootGrant>;
const maxScopeEntries = 64;

/** The entry above this one, as far as the host of a URL. */
function above(kind: TargetKind, entry: string): string {
  if (kind === "path") return dirname(entry);
  return kind === "url" && /[^/]\/(?!\/)/.test(entry) ? entry.slice(0, entry.lastIndexOf("/")) : entry;
}

function outermost(kind: TargetKind, entries: string[]): string[] {
  const all = new Set(entries);
  if (all.has(everything)) return [everything];
  const hasAbove = (entry: string, next = above(kind, entry)): boolean =>
    next !== entry && (all.has(next) || hasAbove(next));
  return [...all].filter((entry) => !hasAbove(entry)).sort();
}

/** The targets themselves if they are few. Otherwise the fullest folders stand for what is in them, never past what was granted. */
function scopeFor(kind: TargetKind, targets: Set<string>, granted: string[]): string[] {
  const held = granted.map((entry) => normalisePattern(kind, entry));
  const isHeld = (entry: string) => findCover(kind, held, entry);
  let scope = outermost(kind, [...targets].map((target) => normalisePattern(kind, target)).filter(isHeld));
  while (scope.length > maxScopeEntries) {
    const depthOf = (entry: string) => entry.split("/").length;
    const movable = scope.filter((entry) => above(kind, entry) !== entry && isHeld(above(kind, entry)));
    if (movable.length === 0)
      return held.filter((entry) => scope.some((inner) => findCover(kind, [entry], inner)));
    const deepest = movable.reduce((most, entry) => Math.max(most, depthOf(entry)), 0);
    const folders = Map.groupBy(
      movable.filter((entry) => depthOf(entry) === deepest),
      (entry) => above(kind, entry),
    );
    let excess = scope.length - maxScopeEntries;
    for (const [folder, inside] of [...folders].sort((a, b) => b[1].length - a[1].length)) {
      if (excess > 0) scope.push(folder);
      excess -= inside.length - 1;
    }
    scope = outermost(kind, scope);
  }
  return scope;
}

function tighten(seal: Seal, { needs, programs, roots }: ReturnType<typeof createNeeds>, scopes: boolean) {
  const composition = structuredClone(seal.composition.written);
  if (!compositionOutline.safeParse(composition).success)
    throw new ReviewError("the seal holds no valid composition.");
  const parts = composition as {
    start: { as?: string; grants?: Grants }[];
    programs: Record<string, unknown>;
    services?: Record<string, { use: string; grants?: Grants }>;
  };
  const changes: string[] = [];
  const kept: RootGrant[] = [];

  function cut(grant: RootGrant, need: Need): string[] {
    const { ops, scope = [everything], delegate = 0 } = grant;
    const kind = seal.policy.services[grant.service]?.targets ?? "name";
    const isOpen = ops.some((op) => seal.policy.services[grant.service]?.ops[op]?.wildcard);
    const used = isOpen ? [...need.ops] : ops.filter((op) => need.ops.has(op));
    // A grant must name an op. With an empty scope, that op allows nothing.
    grant.ops = used.length > 0 ? used : ops.slice(0, 1);
    const narrowed = scopes || need.targets.size === 0 ? scopeFor(kind, need.targets, scope) : scope;
    const sameScope =
      `${narrowed}` ===
      `${outermost(
        kind,
        scope.map((entry) => normalisePattern(kind, entry)),
      )}`;
    if (!sameScope) grant.scope = narrowed;
    grant.delegate = need.delegate || undefined;
    return [
      ops.some((op) => !grant.ops.includes(op)) &&
        `drops ${listed(ops.filter((op) => !grant.ops.includes(op)))}`,
      !sameScope && `scope from ${listed(scope)} to ${listed(narrowed)}`,
      need.delegate < delegate && `delegate from ${delegate} to ${need.delegate}`,
    ].filter((change) => change !== false);
  }

  function cutAll(holder: string, grants: Grants = {}): void {
    for (const [name, grant] of Object.entries(grants)) {
      const need = needs.get(`${holder}.${name}`);
      const cuts = need ? cut(grant, need) : ["removed, as it was never used"];
      if (cuts.length > 0) changes.push(`"${name}" of ${holder}: ${cuts.join("; ")}`);
      if (need) kept.push(grant);
      else delete grants[name];
    }
  }

  for (const [index, { grants }] of inStartOrder(parts.start).entries()) cutAll(roots[index] ?? "", grants);
  const { services = {} } = parts;
  for (const [name, { use, grants }] of Object.entries(services))
    if (!builtinServices.has(use)) cutAll(`_services/${name}`, grants);

  const idle = [
    ["service", services, (name: string) => !kept.some(({ service }) => service === name)],
    ["program", parts.programs, (name: string) => !programs.has(name)],
  ] as const;
  for (const [kind, entries, isIdle] of idle) {
    for (const name of Object.keys(entries).filter(isIdle)) {
      delete entries[name];
      changes.push(`the ${kind} ${name}: removed, as it was never used`);
    }
  }
  return { composition, changes };
}

/** What it gives is not masked yet. */
export function suggest(folder: string, onProgress?: OnProgress): Suggestion {
  const needs = createNeeds();
  const seals: Seal[] = [];
  const sealed = replayRun(folder, { onProgress, onStep: needs.onStep, onSeal: (seal) => seals.push(seal) });
  const [seal] = seals;
  if (!seal || needs.roots.length === 0) throw new ReviewError("the run ended before it started a program.");

  // Longer scopes can pass a limit on the size of grants, so each suggestion is tried on the run.
  for (const scopes of [true, false]) {
    const { composition, changes } = tighten(seal, needs, scopes);
    const { refused } = whatIf(
      folder,
      openDocument("the suggestion", JSON.stringify(composition)),
      onProgress,
    );
    if (refused.length === 0) return { sealed, folder: seal.composition.folder, composition, changes };
  }
  throw new ReviewError("no narrower composition was found that allows all that this run did.");
}
