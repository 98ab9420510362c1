/** What runs in a project may do. Everybody sees it, and operators change it. */
import { useState } from "preact/hooks";
import { may } from "../../../runtime/hosting/access.ts";
import type { Project } from "../../../runtime/hosting/projects/shapes.ts";
import { inert } from "../../../runtime/text.ts";
import { api, path } from "../api.ts";
import { bytes, whole } from "../format.ts";
import { useAction, useSession } from "../hooks.ts";
import { go, hrefs } from "../routes.ts";
import { Button, Confirm, Failure, Field } from "../ui/index.ts";
import { type PolicyField, patchOf, policySections, textOf, valueAt } from "./policy-fields.ts";

function Value({ project, field }: { project: Project; field: PolicyField }) {
  const value = valueAt(project, field.place);
  if (Array.isArray(field.form)) return <>{textOf(project, field)}</>;
  if (typeof value === "number") return <>{field.form === "mebibytes" ? bytes(value) : whole(value)}</>;
  const entries: string[] | undefined = Array.isArray(value) ? value : undefined;
  const key = field.place.at(-1);
  if (entries?.length === 0 && key === "models") return <>none</>;
  if (!entries?.length) return <span class="quiet">{field.unset}</span>;
  const isHost = key === "hosts" || key === "fetch";
  return (
    <>{entries.map((entry) => (isHost && entry === "." ? "every public host" : inert(entry))).join(", ")}</>
  );
}

function Input({ field, value, onText }: { field: PolicyField; value: string; onText(text: string): void }) {
  const { form, unset: placeholder } = field;
  const onInput = (event: { currentTarget: { value: string } }) => onText(event.currentTarget.value);
  if (Array.isArray(form))
    return (
      <select {...{ value, onInput }}>
        {form.map(([label]) => (
          <option key={label}>{label}</option>
        ))}
      </select>
    );
  const common = { value, onInput, placeholder, spellcheck: false };
  if (form === "lines") return <textarea rows={2} {...common} />;
  if (form === "words") return <input {...common} />;
  return (
    <input type="number" min={0} step={form === "count" ? 1 : "any"} required={!placeholder} {...common} />
  );
}

function PolicyForm({ project, onSaved, onClose }: { project: Project; onSaved(): void; onClose(): void }) {
  const [edits, setEdits] = useState(new Map<PolicyField, string>());
  const { busy, error, run } = useAction();
  const patch = patchOf(project, edits);
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (await run(() => api.patch(path`/projects/${project.name}`, patch).then(onSaved))) onClose();
  }
  return (
    <form class="policy stack loose" onSubmit={submit}>
      {policySections.map(({ title, about, hint, fields }) => (
        <section key={title} class="stack">
          <div>
            <h2>{title}</h2>
            <p class="quiet">
              {about} {hint}
            </p>
          </div>
          <div class="policy-fields">
            {fields.map((field) => (
              <Field key={field.label} label={field.label + (field.form === "mebibytes" ? ", in MiB" : "")}>
                <Input
                  field={field}
                  value={edits.get(field) ?? textOf(project, field)}
                  onText={(text) => setEdits((earlier) => new Map(earlier).set(field, text))}
                />
              </Field>
            ))}
          </div>
        </section>
      ))}
      {patch.ceiling && <p class="notice warn">A new ceiling stops this project’s live runs.</p>}
      <Failure error={error} />
      <div class="row">
        <Button type="submit" look="primary" busy={busy} disabled={Object.keys(patch).length === 0}>
          Save
        </Button>
        <Button onClick={onClose}>Cancel</Button>
      </div>
    </form>
  );
}

function DeleteProject({ name, onClose }: { name: string; onClose(): void }) {
  const { refresh } = useSession();
  const [typed, setTyped] = useState("");
  async function remove(): Promise<void> {
    await api.remove(path`/projects/${name}`);
    go(hrefs.home);
    refresh();
  }
  return (
    <Confirm
      title={`Delete ${name}?`}
      verb="Delete"
      danger
      disabled={typed !== name}
      onConfirm={remove}
      onClose={onClose}
    >
      <p>Its files, memory, runs and records go for good. The ledger lists each run as deleted by you.</p>
      <Field label="Type its name">
        <input value={typed} autocomplete="off" onInput={(event) => setTyped(event.currentTarget.value)} />
      </Field>
    </Confirm>
  );
}

export function PolicyTab({ project, onChanged }: { project: Project; onChanged(): void }) {
  const { me } = useSession();
  const [doing, setDoing] = useState<"edit" | "delete">();
  const onClose = () => setDoing(undefined);
  if (doing === "edit") return <PolicyForm {...{ project, onClose }} onSaved={onChanged} />;
  return (
    <div class="policy stack loose">
      {may(me, "operate") ? (
        <div class="row">
          <Button look="primary" onClick={() => setDoing("edit")}>
            Edit the policy
          </Button>
          <Button look="danger" onClick={() => setDoing("delete")}>
            Delete the project…
          </Button>
        </div>
      ) : (
        <p class="quiet">An operator sets these.</p>
      )}
      {policySections.map(({ title, about, fields }) => (
        <section key={title} class="card stack">
          <div>
            <h2>{title}</h2>
            <p class="quiet">{about}</p>
          </div>
          <dl class="facts">
            {fields.map((field) => (
              <>
                <dt>{field.label}</dt>
                <dd>
                  <Value {...{ project, field }} />
                </dd>
              </>
            ))}
          </dl>
        </section>
      ))}
      {doing === "delete" && <DeleteProject name={project.name} onClose={onClose} />}
    </div>
  );
}
