/** What the views of several kinds share. */
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { counted, inert, inertIndented } from "../../../runtime/text.ts";
import { sentence } from "../format.ts";
import { Button, type Tone } from "../ui/index.ts";

/** Code or a program's output, in which every character shows. */
export function Listing({ text }: { text: string }) {
  const shown = useMemo(() => text.trimEnd().split(/\r?\n/).map(inertIndented).join("\n"), [text]);
  return <pre class="listing">{shown}</pre>;
}

export const Section = (props: { title: string; about?: ComponentChildren; children: ComponentChildren }) => (
  <section class="stack" aria-label={props.title}>
    <header class="section-head">
      <h2>{props.title}</h2>
      {props.about && <span class="quiet">{props.about}</span>}
    </header>
    {props.children}
  </section>
);

/** How the work came out. Only a structured result fills `title` and `tone`, and no text can take this shape. */
export const Verdict = (props: { tone: Tone; title: string; children?: ComponentChildren }) => (
  <div class={`verdict ${props.tone}`}>
    <strong>{props.title}</strong>
    {props.children}
  </div>
);

/** Why a verdict is as it is, a sentence to a line. */
export const Reasons = ({ of }: { of: (string | undefined)[] }) => (
  <>
    {of.map(
      (text) =>
        text && <p>{sentence(inert(text.replace(/\s*\n\s*/g, " "))).replace(/[\p{L}\p{N}]$/u, "$&.")}</p>,
    )}
  </>
);

interface FoldProps {
  summary: ComponentChildren;
  class?: string;
  open?: boolean;
  /** Called only while it is open. */
  children(): ComponentChildren;
}

/** It follows `open` until the reader chooses. */
export function Fold({ summary, class: name = "fold", open = false, children }: FoldProps) {
  const [chosen, choose] = useState<boolean>();
  const isOpen = chosen ?? open;
  return (
    <details
      class={name}
      open={isOpen}
      onToggle={({ currentTarget }) => currentTarget.open === isOpen || choose(currentTarget.open)}
    >
      <summary>{summary}</summary>
      {isOpen && children()}
    </details>
  );
}

const atOnce = 50;

/** The start of a list that may be long. */
export function Some<Item>({
  of,
  children,
}: {
  of: readonly Item[];
  children(item: Item): ComponentChildren;
}) {
  const [limit, setLimit] = useState(atOnce);
  return (
    <>
      {of.slice(0, limit).map((item) => children(item))}
      {of.length > limit && (
        <Button small onClick={() => setLimit(limit + atOnce)}>
          Show more ({counted(of.length - limit, "item")} left)
        </Button>
      )}
    </>
  );
}
