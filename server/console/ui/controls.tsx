/** Buttons, badges, tabs and fields. */
import type { ButtonHTMLAttributes, ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import type { Run, RunStatus } from "../../../runtime/hosting/runs/shapes.ts";
import { ago } from "../format.ts";
import { useNow } from "../hooks.ts";

interface ButtonProps extends Pick<ButtonHTMLAttributes<HTMLButtonElement>, "aria-label" | "aria-expanded"> {
  look?: "primary" | "danger" | "quiet";
  small?: boolean;
  /** It takes no click, but keeps the focus, which a disabled one would lose. */
  busy?: boolean;
  disabled?: boolean;
  type?: "button" | "submit";
  title?: string;
  onClick?(): void;
  children: ComponentChildren;
}

export const Button = ({ look, small, busy, type = "button", onClick, ...rest }: ButtonProps) => (
  <button
    {...rest}
    type={type}
    class={["button", look, small && "small"].filter(Boolean).join(" ")}
    aria-busy={busy || undefined}
    onClick={(event) => (busy ? event.preventDefault() : onClick?.())}
  />
);

export type Tone = "good" | "warn" | "bad" | "live" | "plain";

export const Badge = ({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

const statusTones: Record<RunStatus, Tone> = {
  running: "live",
  idle: "plain",
  finished: "plain",
  failed: "bad",
  cancelled: "plain",
  interrupted: "warn",
};

const outcomes = { prove: "proved", quorum: "verified", ask: "verified" };

export function StatusBadge({ run }: { run: Pick<Run, "status" | "kind" | "ok"> }) {
  const { status, kind, ok } = run;
  if (status !== "finished" || ok === undefined || kind === "chat")
    return <Badge tone={statusTones[status]}>{status}</Badge>;
  // A report that the coordinator accepted is a model's opinion, and no verdict.
  if (kind === "ultramath") return <Badge>{ok ? "concluded" : "unfinished"}</Badge>;
  return <Badge tone={ok ? "good" : "warn"}>{ok ? outcomes[kind] : `not ${outcomes[kind]}`}</Badge>;
}

interface Tab {
  id: string;
  label: ComponentChildren;
  href: string;
}

/** Links, so that each tab has an address and the Back button works. */
export const Tabs = ({ label, tabs, current }: { label: string; tabs: Tab[]; current: string }) => (
  <nav class="tabs" aria-label={label}>
    {tabs.map(({ id, label, href }) => (
      <a key={id} href={href} aria-current={id === current ? "page" : undefined}>
        {label}
      </a>
    ))}
  </nav>
);

interface ChoiceProps<Value extends string> {
  label: string;
  options: Record<Value, string>;
  value: Value;
  onChange(value: NoInfer<Value>): void;
}

/** One of a few, side by side. */
export function Choice<Value extends string>({ label, options, value, onChange }: ChoiceProps<Value>) {
  const name = useId();
  return (
    <fieldset class="choice" aria-label={label}>
      {(Object.keys(options) as Value[]).map((option) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          {options[option]}
        </label>
      ))}
    </fieldset>
  );
}

/** Its child is one input, select or textarea. */
export const Field = (props: { label: string; hint?: ComponentChildren; children: ComponentChildren }) => (
  <div class="field">
    {/* biome-ignore lint/a11y/noLabelWithoutControl: the control is the child */}
    <label>
      <span>{props.label}</span>
      {props.children}
    </label>
    {props.hint && <small>{props.hint}</small>}
  </div>
);

export function Meter({ label, value, max }: { label: string; value: number; max: number }) {
  return <meter aria-label={label} value={value} max={max} high={max * 0.9} />;
}

export const When = ({ time }: { time: string }) => (
  <time dateTime={time} title={new Date(time).toLocaleString()}>
    {ago(time, useNow(30_000))}
  </time>
);
