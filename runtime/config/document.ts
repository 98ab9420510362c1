/** A JSONC file that knows where each of its keys is, so that every fault can be shown in place. */
import { readFileSync, statSync } from "node:fs";
import { closest } from "fastest-levenshtein";
import {
  createScanner,
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import * as z from "zod";
import { errnoOf } from "../../sdk/errors.ts";
import { decoded, notUtf8, unseenAdvice } from "../../sdk/saved.ts";
import { SetupError } from "../errors.ts";
import { shown } from "../places.ts";
import { whyAbsent } from "./misnamed.ts";

export type KeyPath = readonly (string | number)[];

const maxBytes = 4 << 20;
const maxNesting = 56;
const maxFaultsShown = 20;

const syntaxAdvice: Record<string, string> = {
  CommaExpected: "a comma is missing before this",
  ColonExpected: "a colon is missing before this",
  ValueExpected: "a value is missing here",
  PropertyNameExpected: "a key in double quotes is missing here",
  CloseBraceExpected: "a closing } is missing",
  CloseBracketExpected: "a closing ] is missing",
  EndOfFileExpected: "remove what follows the last closing brace",
  InvalidSymbol: "this is not JSON: put keys and text in straight double quotes",
  UnexpectedEndOfString: "a closing quote is missing",
  UnexpectedEndOfComment: "a closing */ is missing",
  InvalidEscapeCharacter: "write a backslash as \\\\",
  InvalidCharacter: "write a tab or line break inside text as \\t or \\n",
};

/** For the habits of other formats. */
const strayAdvice: [RegExp, string][] = [
  [/^#/, "a comment begins with //, and not with #"],
  [/^```/, "remove the lines of ``` around the JSON"],
  [/^(true|false|null|none)$/i, "write true, false or null, in small letters"],
];

/** Advice for a name that is not among the valid ones. */
export function suggest(wrong: string, valid: Iterable<string>): string {
  const names = [...valid];
  if (names.length === 0) return "There are none to choose from.";
  const choices = names.length > 1 && names.length <= 16 ? ` The choices are ${names.join(", ")}.` : "";
  return `Did you mean "${closest(wrong.slice(0, 256), names)}"?${choices}`;
}

function keysAt(schema: z.core.$ZodType, path: readonly PropertyKey[]): string[] {
  const [key, ...rest] = path;
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault)
    return keysAt(schema.unwrap(), path);
  if (schema instanceof z.ZodArray) return keysAt(schema.element, rest);
  if (schema instanceof z.ZodRecord) return keysAt(schema.valueType, rest);
  if (!(schema instanceof z.ZodObject)) return [];
  return key === undefined ? Object.keys(schema.shape) : keysAt(schema.shape[String(key)], rest);
}

const pathText = (path: KeyPath) =>
  path.map((key, index) => (typeof key === "number" ? `[${key}]` : index > 0 ? `.${key}` : key)).join("");

/** Throws a `SetupError` that names the cause. */
function readBytes(file: string, advice: string, mostBytes: number): Buffer {
  const refuse = (why: string) => new SetupError(`${shown(file)}: ${why}`);
  try {
    const stats = statSync(file);
    if (!stats.isFile()) throw refuse(`this is not a file. ${advice}`);
    if (stats.size > mostBytes) throw refuse(`the file is larger than the limit of ${mostBytes} bytes`);
    return readFileSync(file);
  } catch (error) {
    const errno = errnoOf(error);
    if (!errno) throw error;
    if (errno !== "ENOENT") throw refuse(`the file cannot be read (${errno})`);
    const why = whyAbsent(file);
    throw why ? new SetupError(why) : refuse("there is no such file");
  }
}

/** With its line ends as they are. Throws a `SetupError` that names the cause. */
export function readText(file: string, advice = "Name a JSON file", mostBytes = maxBytes): string {
  const text = decoded(readBytes(file, advice, mostBytes));
  if (text === undefined) throw new SetupError(`${shown(file)}: the file is ${notUtf8}`);
  return text;
}

/** True of a text that has only blanks and comments. */
export const saysNothing = (text: string): boolean => {
  const scanner = createScanner(text, true);
  scanner.scan();
  return scanner.getTokenOffset() >= text.length && !scanner.getTokenError();
};

function syntaxFault(text: string, { error, offset, length }: ParseError): [offset: number, message: string] {
  if (saysNothing(text)) return [0, "it is empty. Write a JSON object, between { and }"];
  const kind = printParseErrorCode(error);
  const token = kind === "InvalidSymbol" ? text.slice(offset, offset + length) : "";
  for (const { 0: character, index } of token.matchAll(/./gsu)) {
    const advice = unseenAdvice(character);
    if (advice) return [offset + index, advice];
  }
  const advice = strayAdvice.find(([pattern]) => pattern.test(token))?.[1] ?? syntaxAdvice[kind];
  return [offset, advice ?? `this is not JSON (${kind})`];
}

export type Document = ReturnType<typeof openDocument>;

/** Throws a `SetupError` for a file that is not JSONC. Later faults gather until `throwFaults`. */
export function openDocument(file: string, text = readText(file)) {
  const faults: (() => string)[] = [];

  function faultAt(offset: number, message: string): void {
    faults.push(() => {
      const lines = text.slice(0, offset).split(/\r\n|\r|\n/);
      return `${shown(file)}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}: ${message}`;
    });
  }

  function throwFaults(): void {
    if (faults.length === 0) return;
    const rest = faults.length > maxFaultsShown ? [`and ${faults.length - maxFaultsShown} more`] : [];
    throw new SetupError(
      [...faults.slice(0, maxFaultsShown).map((describe) => describe()), ...rest].join("\n"),
    );
  }

  function checkKeys(node: Node, path: KeyPath): void {
    if (path.length > maxNesting)
      return faultAt(node.offset, `this nests more than ${maxNesting} levels deep`);
    const seen = new Set<string | number>();
    for (const [index, child] of (node.children ?? []).entries()) {
      const [keyNode, valueNode = child] = node.type === "object" ? (child.children ?? []) : [];
      const key: string | number = keyNode?.value ?? index;
      // The later would win in silence, and may be the wider.
      if (seen.has(key)) faultAt(child.offset, `${pathText([...path, key])}: this key is repeated. Keep one`);
      if (key === "__proto__") faultAt(child.offset, `${pathText([...path, key])}: choose another name`);
      seen.add(key);
      checkKeys(valueNode, [...path, key]);
    }
  }

  const syntax: ParseError[] = [];
  let root: Node | undefined;
  try {
    root = parseTree(text, syntax, { allowTrailingComma: true });
  } catch {
    faultAt(0, `this nests more than ${maxNesting} levels deep`);
  }
  if (syntax[0]) faultAt(...syntaxFault(text, syntax[0]));
  else if (root) checkKeys(root, []);
  throwFaults();

  const nodeAt = (path: KeyPath) => root && findNodeAtLocation(root, [...path]);

  /** Points at the key, or, if it is absent, at the nearest thing around it. */
  function fault(path: KeyPath, message: string): void {
    if (faults.length >= maxFaultsShown) return faultAt(0, message);
    let node: Node | undefined;
    for (let length = path.length; !node && length >= 0; length--) node = nodeAt(path.slice(0, length));
    const offset = (node?.parent?.type === "property" ? node.parent : node)?.offset ?? 0;
    faultAt(offset, path.length > 0 ? `${pathText(path)}: ${message}` : message);
  }

  /** Checks `value`, which stands at `path`. Gives nothing if it has faults. */
  function check<Shape>(schema: z.ZodType<Shape>, value: unknown, path: KeyPath): Shape | undefined {
    const parsed = schema.safeParse(value, { reportInput: true });
    for (const issue of parsed.error?.issues ?? []) {
      const at = [...path, ...(issue.path as KeyPath)];
      if (issue.code === "unrecognized_keys") {
        const valid = keysAt(schema, issue.path).filter((key) => key !== "$schema");
        for (const key of issue.keys) fault([...at, key], `unknown key "${key}". ${suggest(key, valid)}`);
      } else if (issue.code === "invalid_key")
        fault(at, `this name is not allowed: ${issue.issues[0]?.message}`);
      else if (issue.input === undefined)
        fault(
          at,
          `this key is missing. Add it (${issue.message.replace(/^Invalid \w+: |, received undefined/g, "")})`,
        );
      else
        fault(at, issue.message.replace(/^Invalid \w+: /, "").replace("expected record", "expected object"));
    }
    return parsed.data;
  }

  const value: unknown = root && getNodeValue(root);
  /** They count as variables of the environment. */
  const variables: Record<string, string> = Object.create(null);
  return { file, value, variables, fault, check, throwFaults };
}
