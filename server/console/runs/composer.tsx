/** Where a person writes to a run. What they wrote stays until the server has stored it. */
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { api, path } from "../api.ts";
import { useAction } from "../hooks.ts";
import { Button, Failure } from "../ui/index.ts";
import type { Watched } from "./watch.ts";

interface ComposerProps extends Watched {
  label: string;
  focused?: boolean;
  /** More buttons. */
  children?: ComponentChildren;
}

export function Composer({ run, reload, label, focused, children }: ComposerProps) {
  const [text, setText] = useState("");
  const field = useRef<HTMLTextAreaElement>(null);
  const action = useAction();
  useEffect(() => {
    if (focused && matchMedia("(pointer: fine)").matches) field.current?.focus({ preventScroll: true });
  }, [focused]);

  async function send(event: Event): Promise<void> {
    event.preventDefault();
    const sent = field.current?.value ?? "";
    if (!sent.trim() || !(await action.run(() => api.post(path`/runs/${run.id}/messages`, { text: sent }))))
      return;
    setText((now) => (now.startsWith(sent) ? now.slice(sent.length) : now));
    reload();
  }

  return (
    <form class="stack" onSubmit={send}>
      <Failure error={action.error} />
      <div class="composer">
        <textarea
          ref={field}
          aria-label={label}
          placeholder={`${label}…`}
          rows={2}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
        />
        <div class="row end">
          <small class="quiet grow wide-only">Enter sends. Shift+Enter starts a line.</small>
          {children}
          <Button type="submit" look="primary" small busy={action.busy} disabled={!text.trim()}>
            Send
          </Button>
        </div>
      </div>
    </form>
  );
}
