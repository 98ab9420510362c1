/** A new project: empty, from an upload, or from a git repository. */
import { useState } from "preact/hooks";
import { api } from "../api.ts";
import { useSession } from "../hooks.ts";
import { go, hrefs } from "../routes.ts";
import { Choice, Confirm, Field } from "../ui/index.ts";
import { uploadKinds, useUpload } from "./upload.tsx";

const sources = { empty: "Nothing", ...uploadKinds, git: "Git URL" };

export function CreateProject({ onClose }: { onClose(): void }) {
  const { refresh } = useSession();
  const [{ name, url, ref }, setTyped] = useState({ name: "", url: "", ref: "" });
  const typing = (key: string) => (event: { currentTarget: HTMLInputElement }) => {
    const { value } = event.currentTarget;
    setTyped((typed) => ({ ...typed, [key]: value }));
  };
  const [source, setSource] = useState<keyof typeof sources>("empty");
  /** If the upload then fails, only that is tried again. */
  const [created, setCreated] = useState(false);
  const kind = source === "empty" || source === "git" ? undefined : source;
  // A folder becomes the project, and is not put in it.
  const { picked, picker, sendTo } = useUpload(kind, (path) => path.slice(path.indexOf("/") + 1));

  async function create(): Promise<void> {
    const git = source === "git" ? { url: url.trim(), ref: ref.trim() || undefined } : undefined;
    if (!created) await api.post("/projects", { name, git });
    setCreated(true);
    refresh();
    if (kind) await sendTo(name);
    go(hrefs.project(name, source === "empty" ? "" : "files"));
  }

  return (
    <Confirm
      title="New project"
      verb={created && kind ? "Upload" : "Create"}
      disabled={kind && picked.length === 0}
      onConfirm={create}
      onClose={onClose}
    >
      <Field
        label="Name"
        hint={created ? "The project has been created." : "Small letters, digits, - and _."}
      >
        <input
          {...{ value: name, onInput: typing("name"), required: true, readOnly: created, maxLength: 64 }}
          {...{ pattern: "[a-z0-9][a-z0-9_\\-]*", title: "Small letters, digits, - and _, with no space" }}
          autocapitalize="none"
          spellcheck={false}
        />
      </Field>
      <div class="field">
        <strong>Start from</strong>
        <Choice
          label="Start from"
          options={(created ? uploadKinds : sources) as typeof sources}
          value={source}
          onChange={setSource}
        />
      </div>
      {picker}
      {source === "git" && (
        <>
          <Field label="Repository" hint="One that needs no password. The server clones it in a sandbox.">
            <input type="url" required placeholder="https://" value={url} onInput={typing("url")} />
          </Field>
          <Field label="Branch or tag">
            <input placeholder="Its default branch" value={ref} onInput={typing("ref")} />
          </Field>
        </>
      )}
    </Confirm>
  );
}
