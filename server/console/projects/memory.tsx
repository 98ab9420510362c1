/** The notes that each conversation in a project starts with. */
import { useEffect, useState } from "preact/hooks";
import type { Note, Memory as Notes } from "../../../runtime/hosting/projects/shapes.ts";
import { counted, readable } from "../../../runtime/text.ts";
import { api, path, queryOf } from "../api.ts";
import { bytes } from "../format.ts";
import { useLoad } from "../hooks.ts";
import { Button, Confirm, Empty, Field, Loaded, When } from "../ui/index.ts";

interface WriteProps {
  at: string;
  note?: Note;
  onChanged(): void;
  onClose(): void;
}

function WriteNote({ at, note, onChanged, onClose }: WriteProps) {
  const [text, setText] = useState(note?.text ?? "");
  const store = () => (note ? api.patch(`${at}/${note.id}`, { text }) : api.post(at, { text }));
  return (
    <Confirm
      title={note ? "Edit the note" : "New note"}
      verb="Save"
      disabled={text.trim() === ""}
      onConfirm={() => store().then(onChanged)}
      onClose={onClose}
    >
      <Field label="Note" hint="One fact or preference. It is kept as one line, which no model changes.">
        <textarea
          class="prose"
          rows={4}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
      </Field>
    </Confirm>
  );
}

export function Memory({ project }: { project: string }) {
  const [typed, setTyped] = useState("");
  const [query, setQuery] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setQuery(typed.trim()), 250);
    return () => clearTimeout(timer);
  }, [typed]);
  const at = path`/projects/${project}/memory`;
  const memory = useLoad<Notes>(at + queryOf({ query }));
  const [open, setOpen] = useState<{ to: "write" | "delete"; note?: Note }>();
  const onClose = () => setOpen(undefined);

  const item = (note: Note) => (
    <li key={note.id ?? note.text} class="row">
      <div class="grow">
        <p class="prose">{readable(note.text)}</p>
        <p class="meta">
          {note.id !== undefined && <span>m:{note.id}</span>}
          <span>{note.byPerson ? (note.by ?? "written by a person") : "noted by a model"}</span>
          {note.at && <When time={note.at} />}
          {note.citations > 0 && <span>cited {counted(note.citations, "time")}</span>}
        </p>
      </div>
      {note.id !== undefined && (
        <div>
          <Button
            small
            look="quiet"
            aria-label={`Edit m:${note.id}`}
            onClick={() => setOpen({ to: "write", note })}
          >
            Edit
          </Button>
          <Button
            small
            look="quiet"
            aria-label={`Delete m:${note.id}`}
            onClick={() => setOpen({ to: "delete", note })}
          >
            Delete
          </Button>
        </div>
      )}
    </li>
  );
  const listed = ({ notes, enabled, bytes: used, maxBytes }: Notes) => (
    <>
      {!enabled && (
        <p class="notice warn">The operator has turned memory off, so no run reads these notes.</p>
      )}
      {notes.length > 0 ? (
        <ul class="memories">{notes.map(item)}</ul>
      ) : (
        <Empty title={query ? "No note matches" : "Nothing is remembered yet"}>
          <p>Each conversation here starts with these notes: your notation, conventions and what is known.</p>
        </Empty>
      )}
      <p class="meta">
        The memory holds {bytes(used)} of {bytes(maxBytes)}.
      </p>
    </>
  );
  return (
    <div class="stack">
      <div class="row">
        <input
          class="grow"
          type="search"
          aria-label="Search the notes"
          placeholder="Search the notes"
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <Button look="primary" onClick={() => setOpen({ to: "write" })}>
          New note
        </Button>
      </div>
      <Loaded from={memory}>{listed}</Loaded>
      {open?.to === "write" && <WriteNote {...{ at, onClose }} note={open.note} onChanged={memory.reload} />}
      {open?.to === "delete" && open.note && (
        <Confirm
          title="Delete this note?"
          verb="Delete"
          danger
          onConfirm={() => api.remove(`${at}/${open.note?.id}`).then(memory.reload)}
          onClose={onClose}
        >
          <p class="prose">{readable(open.note.text)}</p>
        </Confirm>
      )}
    </div>
  );
}
