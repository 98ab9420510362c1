/** Picking files, a folder or an archive, and sending them with a bar that shows how far they are. */
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { counted, inert } from "../../../runtime/text.ts";
import { bytes } from "../format.ts";
import { Choice, Confirm } from "../ui/index.ts";
import { type Picked, sendArchive, sendFiles, sizeOf } from "./uploading.ts";

export const uploadKinds = { files: "Files", folder: "Folder", archive: "Archive" };
type UploadKind = keyof typeof uploadKinds;

const prompts = {
  files: "Choose files, or drop them here",
  folder: "Choose a folder",
  archive: "Choose a zip, tar or tar.gz, or drop it here",
};

/** `placeOf` says where a file goes, given its path in what was picked. Leaving the page stops the upload. */
export function useUpload(kind: UploadKind | undefined, placeOf: (path: string) => string) {
  const [chosen, setChosen] = useState<{ kind?: UploadKind; files: File[] }>({ files: [] });
  const [part, setPart] = useState<number>();
  const leaving = useMemo(() => new AbortController(), []);
  useEffect(() => () => leaving.abort(), []);
  // An effect that waited for the next frame would drop what was picked before it.
  useLayoutEffect(() => setChosen({ files: [] }), [kind]);
  const files = chosen.kind === kind ? chosen.files : [];
  const picked = files.map((file): Picked => ({ file, to: placeOf(file.webkitRelativePath || file.name) }));

  async function sendTo(project: string): Promise<void> {
    const sending = { signal: leaving.signal, onProgress: setPart };
    setPart(0);
    const [first] = files;
    await (kind === "archive" && first
      ? sendArchive(project, first, sending)
      : sendFiles(project, picked, sending)
    ).finally(() => setPart(undefined));
  }

  const what = files.length === 1 ? inert(files[0]?.name ?? "") : counted(files.length, "file");
  const picker = kind && (
    <div class="stack">
      <label class="picker">
        <input
          key={kind}
          type="file"
          multiple={kind === "files"}
          accept={kind === "archive" ? ".zip,.tar,.gz,.tgz" : undefined}
          ref={(input) => void input?.toggleAttribute("webkitdirectory", kind === "folder")}
          disabled={part !== undefined}
          onChange={({ currentTarget }) => setChosen({ kind, files: [...(currentTarget.files ?? [])] })}
        />
        {files.length > 0 ? `${what}, ${bytes(sizeOf(picked))}` : prompts[kind]}
      </label>
      {part !== undefined && (
        <div class="field">
          <progress aria-label="Upload" value={part} />
          <small>{part < 1 ? `Sent ${Math.floor(part * 100)}%` : "Sent. The server is storing it…"}</small>
        </div>
      )}
    </div>
  );
  return { picked, picker, sendTo };
}

interface UploadProps {
  project: string;
  /** "" is the top. */
  folder: string;
  /** The names that are in it already. */
  names: string[];
  onClose(): void;
}

export function UploadDialog({ project, folder, names, onClose }: UploadProps) {
  const [kind, setKind] = useState<UploadKind>("files");
  const prefix = folder && `${folder}/`;
  const { picked, picker, sendTo } = useUpload(kind, (path) => prefix + path);
  const arriving = new Set(picked.map(({ to }) => to.slice(prefix.length).split("/")[0]));
  const clashes = kind === "archive" ? [] : names.filter((name) => arriving.has(name));
  return (
    <Confirm
      title={`Upload to ${kind !== "archive" && folder ? inert(folder) : project}`}
      verb={clashes.length > 0 ? "Upload and replace" : "Upload"}
      disabled={picked.length === 0}
      onConfirm={() => sendTo(project)}
      onClose={onClose}
    >
      <Choice label="What to upload" options={uploadKinds} value={kind} onChange={setKind} />
      {picker}
      {kind === "archive" && (
        <p class="quiet">It is unpacked at the top of the project, and replaces files of the same path.</p>
      )}
      {clashes.length > 0 && (
        <p class="notice warn">
          Here already: {clashes.map(inert).join(", ")}. Files of the same path are replaced.
        </p>
      )}
    </Confirm>
  );
}
