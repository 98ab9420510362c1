/** What started a run, and each of its attempts. */
import { inert } from "../../../runtime/text.ts";
import { whole } from "../format.ts";
import { StatusBadge } from "../ui/index.ts";
import { Listing, Section } from "./parts.tsx";
import { type Form, forms } from "./start/forms.ts";
import type { Watched } from "./watch.ts";

const timeOf = (time?: string) =>
  time && new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** What the form calls it. */
function labelOf({ main, inputs }: Form, key: string): string {
  return [main, ...inputs].find(({ name }) => name === key)?.label ?? (key === "file" ? "File" : key);
}

function Given({ value }: { value: unknown }) {
  if (typeof value === "boolean") return <>{value ? "yes" : "no"}</>;
  if (typeof value === "number") return <>{whole(value)}</>;
  if (Array.isArray(value)) return <Listing text={value.join("\n")} />;
  return <Listing text={typeof value === "string" ? value : JSON.stringify(value, null, 2)} />;
}

export const Details = ({ run: { id, kind, attempts, request } }: Watched) => (
  <>
    <Section title="Attempts" about="each with its own processes and records">
      <div class="scrolls">
        <table class="table attempts">
          <thead>
            <tr>
              <th>Status</th>
              <th>Started by</th>
              <th>Began</th>
              <th class="wide-only">Ended</th>
              <th class="wide-only">Records</th>
            </tr>
          </thead>
          <tbody>
            {attempts.map(({ status, by, began, ended, records }) => (
              <tr>
                <td>
                  <StatusBadge run={{ status, kind }} />
                </td>
                <td>{inert(by)}</td>
                <td>{timeOf(began)}</td>
                <td class="wide-only">{timeOf(ended)}</td>
                <td class="wide-only">
                  <code>{records.map((one) => one.id).join(" ")}</code>
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Section>
    <Section title="Request" about={`run ${id}`}>
      <dl class="facts">
        {Object.entries(request ?? {})
          .filter(([key]) => key !== "kind" && key !== "project")
          .map(([key, value]) => (
            <>
              <dt>{labelOf(forms[kind], key)}</dt>
              <dd>
                <Given value={value} />
              </dd>
            </>
          ))}
      </dl>
    </Section>
  </>
);
