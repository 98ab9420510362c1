/** A page's heading, and what stands where there is nothing yet or something went wrong. */
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { readable } from "../../../runtime/text.ts";
import { sentence } from "../format.ts";
import type { Loading } from "../hooks.ts";
import { Button } from "./controls.tsx";

interface HeadProps {
  title: string;
  /** The title as the page shows it, if that is more than text. */
  heading?: ComponentChildren;
  /** What it belongs to, above the title. */
  above?: ComponentChildren;
  below?: ComponentChildren;
  /** Its buttons. */
  children?: ComponentChildren;
}

/** It names the browser's tab too. */
export function PageHead({ title, heading = title, above, below, children }: HeadProps) {
  useEffect(() => {
    document.title = `${/^\(\d+\) /.exec(document.title)?.[0] ?? ""}${title} · Nucleus`;
  }, [title]);
  return (
    <header class="page-head">
      <div>
        {above && <div class="above">{above}</div>}
        <h1>{heading}</h1>
        {below && <div class="below">{below}</div>}
      </div>
      {children && <div class="row">{children}</div>}
    </header>
  );
}

export const Empty = ({ title, children }: { title: string; children?: ComponentChildren }) => (
  <div class="empty">
    <p class="empty-title">{title}</p>
    {children}
  </div>
);

/** Nothing, if there is no error. */
export function Failure({ error, retry }: { error?: Error | string; retry?(): void }) {
  if (!error) return null;
  return (
    <div class="notice bad" role="alert">
      <p>{sentence(readable(typeof error === "string" ? error : error.message))}</p>
      {retry && (
        <Button small onClick={retry}>
          Try again
        </Button>
      )}
    </div>
  );
}

export const Waiting = ({ children = "Loading…" }: { children?: ComponentChildren }) => (
  <p class="waiting" role="status">
    {children}
  </p>
);

interface LoadedProps<Value> {
  from: Loading<Value>;
  waiting?: string;
  children(value: Value): ComponentChildren;
}

export function Loaded<Value>({ from: { value, error, reload }, waiting, children }: LoadedProps<Value>) {
  return (
    <>
      <Failure error={error} retry={reload} />
      {value === undefined ? !error && <Waiting>{waiting}</Waiting> : children(value)}
    </>
  );
}
