/** Starts a run of any kind. */
import { useState } from "preact/hooks";
import type { Choices } from "../../../../runtime/hosting/projects/shapes.ts";
import type { Kind, Run } from "../../../../runtime/hosting/runs/shapes.ts";
import { api, path } from "../../api.ts";
import { kindNames } from "../../format.ts";
import { useAction, useLoad } from "../../hooks.ts";
import { go, hrefs } from "../../routes.ts";
import { Button, Choice, Failure, Field } from "../../ui/index.ts";
import { Markdown } from "../markdown/index.tsx";
import { type Form, fileInputOf, forms, type Input, requestOf } from "./forms.ts";

function InputView({ input, choices }: { input: Input; choices?: Choices }) {
  const { name, label, hint } = input;
  if (input.type === "flag")
    return (
      <label class="check">
        <input type="checkbox" name={name} /> {label}
      </label>
    );
  return (
    <Field {...{ label, hint }}>
      {input.type === "text" && <input name={name} spellcheck={false} autocomplete="off" />}
      {input.type === "lines" && <textarea name={name} class="code" rows={2} spellcheck={false} />}
      {input.type === "number" && <input name={name} type="number" min={input.min} max={input.max} />}
      {input.type === "choice" && (
        <select name={name}>
          {choices?.[input.of].map((option, index) => (
            <option value={index === 0 ? "" : option}>{option}</option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function StartRun({ project }: { project: string }) {
  const [kind, setKind] = useState<Kind>("chat");
  const [text, setText] = useState("");
  const [hasFile, setHasFile] = useState(false);
  const choices = useLoad<Choices>(path`/projects/${project}/choices`);
  const action = useAction();
  const { about, verb, main, inputs }: Form = forms[kind];
  const file = fileInputOf(kind);

  function start(event: Event & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    const request = requestOf(kind, project, new FormData(event.currentTarget));
    void action.run(async () => {
      go(hrefs.run((await api.post<Run>("/runs", request)).id));
    });
  }

  function choose(next: Kind): void {
    setKind(next);
    setHasFile(false);
  }

  return (
    <section class="card stack start" aria-label="Start a run">
      <Choice label="Kind of run" options={kindNames} value={kind} onChange={choose} />
      <p class="quiet">{about}</p>
      <form
        key={kind}
        class="stack"
        onSubmit={start}
        onInput={({ currentTarget }) => setHasFile(Boolean(new FormData(currentTarget).get("file")))}
        onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) =>
          key === "Enter" && (ctrlKey || metaKey) && currentTarget.requestSubmit()
        }
      >
        <textarea
          name={main.name}
          class={main.isCode ? "code" : "writing"}
          aria-label={main.label}
          placeholder={`${main.label}, such as:${main.isCode ? "\n" : " "}${main.example}`}
          rows={3}
          required={!main.optional && !hasFile}
          spellcheck={!main.isCode}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        {!main.isCode && /\$|\\[([]|\\begin/.test(text) && (
          <section class="preview" aria-label="Preview">
            <Markdown text={text} />
          </section>
        )}
        {file && <InputView input={file} />}
        <details
          class="fold"
          onInvalidCapture={({ currentTarget }) => currentTarget.setAttribute("open", "")}
        >
          <summary>Options</summary>
          <Failure error={choices.error} retry={choices.reload} />
          <div class="options">
            {inputs.map((input) => (
              <InputView key={input.name} input={input} choices={choices.value} />
            ))}
          </div>
        </details>
        <Failure error={action.error} />
        <div class="row end">
          <small class="quiet grow wide-only">Ctrl+Enter starts it.</small>
          <Button type="submit" look="primary" busy={action.busy}>
            {action.busy ? "Starting…" : verb}
          </Button>
        </div>
      </form>
    </section>
  );
}
