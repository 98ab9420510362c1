/** What is in one of a project's folders. */
import { useState } from "preact/hooks";
import type { Listing } from "../../../runtime/hosting/projects/shapes.ts";
import { inert } from "../../../runtime/text.ts";
import { download, path, queryOf } from "../api.ts";
import { bytes } from "../format.ts";
import { useAction, useLoad } from "../hooks.ts";
import { hrefs } from "../routes.ts";
import { Badge, Button, DownloadButton, Empty, Failure, Loaded } from "../ui/index.ts";
import { Crumbs, DeletePath, fileAt } from "./paths.tsx";
import { UploadDialog } from "./upload.tsx";

type Entry = Listing["entries"][number];

const collator = new Intl.Collator(undefined, { numeric: true });
const foldersFirst = (one: Entry, other: Entry) =>
  Number(other.type === "folder") - Number(one.type === "folder") || collator.compare(one.name, other.name);

export function Folder({
  project,
  folder,
  onChanged,
}: {
  project: string;
  folder: string;
  onChanged(): void;
}) {
  const listing = useLoad<Listing>(path`/projects/${project}/files` + queryOf({ path: folder }));
  const [uploading, setUploading] = useState(false);
  const [doomed, setDoomed] = useState<Entry>();
  const saving = useAction();
  const pathOf = (name: string) => (folder ? `${folder}/${name}` : name);
  function changed(): void {
    listing.reload();
    onChanged();
  }

  function row(entry: Entry) {
    const { name, type, size } = entry;
    const [shown, target] = [inert(name), pathOf(name)];
    return (
      <tr key={name}>
        <td class="file-name">
          {type === "folder" && <a href={hrefs.folder(project, target)}>{shown}/</a>}
          {type === "file" && <a href={hrefs.file(project, target)}>{shown}</a>}
          {(type === "link" || type === "other") && (
            <>
              {shown} <Badge>{type}</Badge>
            </>
          )}
        </td>
        <td class="number quiet">{type === "file" && bytes(size)}</td>
        <td class="number">
          {type === "file" && (
            <span class="wide-only">
              <Button
                small
                look="quiet"
                aria-label={`Download ${shown}`}
                busy={saving.busy}
                onClick={() => saving.run(() => download(fileAt(project, target), name))}
              >
                Download
              </Button>
            </span>
          )}
          <Button small look="quiet" aria-label={`Delete ${shown}`} onClick={() => setDoomed(entry)}>
            Delete
          </Button>
        </td>
      </tr>
    );
  }

  const table = ({ entries, more }: Listing) => (
    <>
      <table class="table files">
        <thead>
          <tr>
            <th>Name</th>
            <th class="number">Size</th>
            <th>
              <span class="unseen">Actions</span>
            </th>
          </tr>
        </thead>
        <tbody>{entries.toSorted(foldersFirst).map(row)}</tbody>
      </table>
      {more && (
        <p class="notice">This folder has more than is listed. The project’s archive has all of it.</p>
      )}
    </>
  );
  const empty = (
    <Empty title={folder ? "This folder is empty" : "No files yet"}>
      <p>Upload notes, papers, Lean files or code. What agents write shows here too.</p>
    </Empty>
  );
  return (
    <div class="stack">
      <div class="row bar">
        <Crumbs project={project} to={folder} />
        <Button onClick={changed}>Refresh</Button>
        <DownloadButton at={path`/projects/${project}/archive`} name={`${project}.tar.gz`}>
          Download all
        </DownloadButton>
        <Button look="primary" onClick={() => setUploading(true)}>
          Upload…
        </Button>
      </div>
      <Failure error={saving.error} />
      <Loaded from={listing}>{(value) => (value.entries.length > 0 ? table(value) : empty)}</Loaded>
      {uploading && (
        <UploadDialog
          {...{ project, folder }}
          names={listing.value?.entries.map(({ name }) => name) ?? []}
          onClose={() => {
            setUploading(false);
            changed();
          }}
        />
      )}
      {doomed && (
        <DeletePath
          {...{ project, target: pathOf(doomed.name), isFolder: doomed.type === "folder" }}
          onDeleted={changed}
          onClose={() => setDoomed(undefined)}
        />
      )}
    </div>
  );
}
