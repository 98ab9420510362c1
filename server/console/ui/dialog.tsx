/** Modal dialogs. The browser keeps the focus inside, and gives it back. */
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../hooks.ts";
import { Button } from "./controls.tsx";
import { Failure } from "./states.tsx";

interface DialogProps {
  title: string;
  onClose(): void;
  children?: ComponentChildren;
}

/** It is open for as long as it is rendered. */
function Dialog({ title, onClose, children }: DialogProps) {
  const [element, id] = [useRef<HTMLDialogElement>(null), useId()];
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={element}
      aria-labelledby={id}
      onClose={({ target }) => (target as Node).isConnected && onClose()}
    >
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}

interface ConfirmProps extends DialogProps {
  /** The word on its button. */
  verb: string;
  danger?: boolean;
  disabled?: boolean;
  /** The dialog closes once this has succeeded, and otherwise shows why not. */
  onConfirm(): Promise<unknown>;
}

/** A question, or a form if its children have fields. */
export function Confirm({ title, verb, danger, disabled, onConfirm, onClose, children }: ConfirmProps) {
  const { busy, error, run } = useAction();
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (await run(onConfirm)) onClose();
  }
  return (
    <Dialog {...{ title, onClose }}>
      <form class="stack" onSubmit={submit}>
        {children}
        <Failure error={error} />
        <div class="row end">
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" look={danger ? "danger" : "primary"} {...{ busy, disabled }}>
            {verb}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
