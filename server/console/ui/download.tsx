import type { ComponentChildren } from "preact";
import { download } from "../api.ts";
import { useAction } from "../hooks.ts";
import { Button } from "./controls.tsx";
import { Failure } from "./states.tsx";

interface DownloadProps {
  at: string;
  name?: string;
  children: ComponentChildren;
}

/** A link could not carry the token. */
export function DownloadButton({ at, name, children }: DownloadProps) {
  const { busy, error, run } = useAction();
  return (
    <>
      <Button busy={busy} onClick={() => run(() => download(at, name))}>
        {busy ? "Downloading…" : children}
      </Button>
      <Failure error={error} />
    </>
  );
}
