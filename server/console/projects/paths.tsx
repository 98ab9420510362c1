/** What a folder's page and a file's share. */
import { inert } from "../../../runtime/text.ts";
import { api, path } from "../api.ts";
import { hrefs } from "../routes.ts";
import { Confirm } from "../ui/index.ts";

export const fileAt = (project: string, file: string): string => path`/projects/${project}/file?path=${file}`;

export function Crumbs({ project, to }: { project: string; to: string }) {
  const names = to.split("/").filter(Boolean);
  return (
    <nav class="crumbs grow" aria-label="Path">
      {[project, ...names].map((name, depth) =>
        depth === names.length ? (
          <strong>{inert(name)}</strong>
        ) : (
          <>
            <a href={hrefs.folder(project, names.slice(0, depth).join("/"))}>{inert(name)}</a> /{" "}
          </>
        ),
      )}
    </nav>
  );
}

interface DeleteProps {
  project: string;
  target: string;
  isFolder?: boolean;
  onDeleted(): void;
  onClose(): void;
}

export const DeletePath = ({ project, target, isFolder, onDeleted, onClose }: DeleteProps) => (
  <Confirm
    title={isFolder ? "Delete this folder?" : "Delete this file?"}
    verb="Delete"
    danger
    onConfirm={() => api.remove(fileAt(project, target)).then(onDeleted)}
    onClose={onClose}
  >
    <p>
      <code>{inert(target)}</code> {isFolder ? "and all that is in it go" : "goes"} for good.
    </p>
  </Confirm>
);
