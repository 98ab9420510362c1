/** A git patch or a bare unified diff. Every line of it is shown, whatever it holds. */
import { useMemo, useState } from "preact/hooks";
import { counted, inert, inertIndented } from "../../../runtime/text.ts";
import { Button } from "./controls.tsx";
import { Exact } from "./exact.tsx";
import { type FilePatch, filesOf } from "./patch.ts";
import "./diff.css";

const [linesAtOnce, filesAtOnce] = [400, 50];

function FileDiff({ file, whole }: { file: FilePatch; whole?: boolean }) {
  const [limit, setLimit] = useState(whole ? Number.POSITIVE_INFINITY : linesAtOnce);
  const count = (kind: string) => file.lines.filter((line) => line.kind === kind).length;
  return (
    <details class="diff" open>
      <summary>
        <code>{inert(file.name) || "Change"}</code>
        <span class="diff-added">+{count("added")}</span>
        <span class="diff-removed">−{count("removed")}</span>
      </summary>
      <table>
        <tbody>
          {file.lines.slice(0, limit).map(({ kind, text, before, after }) => (
            <tr class={kind}>
              <td data-line={before} />
              <td data-line={after} />
              <td>
                {kind !== "remark" && <span class="sign">{text[0]}</span>}
                <Exact text={kind === "remark" ? text : text.slice(1)} show={inertIndented} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {file.lines.length > limit && (
        <Button small look="quiet" onClick={() => setLimit(limit * 4)}>
          Show more ({counted(file.lines.length - limit, "line")} left)
        </Button>
      )}
    </details>
  );
}

interface DiffProps {
  patch: string;
  /** Changed files that the patch leaves out. */
  omitted?: string[];
  /** Nothing waits behind a button. */
  whole?: boolean;
}

export function Diff({ patch, omitted = [], whole }: DiffProps) {
  const files = useMemo(() => filesOf(patch), [patch]);
  const [limit, setLimit] = useState(whole ? Number.POSITIVE_INFINITY : filesAtOnce);
  return (
    <div class="stack">
      {files.slice(0, limit).map((file, place) => (
        <FileDiff key={`${place} ${file.name}`} {...{ file, whole }} />
      ))}
      {files.length > limit && (
        <Button onClick={() => setLimit(limit + filesAtOnce)}>
          Show more ({counted(files.length - limit, "file")} left)
        </Button>
      )}
      {omitted.length > 0 && (
        <p class="notice warn">Changed too, but too large to show: {omitted.map(inert).join(", ")}</p>
      )}
    </div>
  );
}
