/** A row as an API Activity event of the Open Cybersecurity Schema Framework, version 1.3.0. */
import manifest from "../../package.json" with { type: "json" };
import { cellsOf, type Row } from "./rows.ts";

const [category, eventClass, other] = [6, 6003, 99];
const activities: [id: number, name: string, operations: string[]][] = [
  [1, "Create", ["create", "mkdir", "spawn", "serve", "start", "grant"]],
  [2, "Read", ["read", "list", "stat", "records"]],
  [3, "Update", ["write", "append", "edit", "rename"]],
  [4, "Delete", ["remove", "revoke", "exit"]],
];

export function ocsfOf(row: Row): object {
  const { run, seq, at, process, type, id, service, op, target, decision, code, could, detail } =
    cellsOf(row);
  const operation = op ?? type;
  const [activity, name] = activities.find(([, , operations]) => operations.includes(operation)) ?? [
    other,
    operation,
  ];
  const refused = decision === "deny";
  const [status, statusName] =
    code || refused ? [2, "Failure"] : decision === "ask" ? [other, "Waiting"] : [1, "Success"];
  const summary = [process, type, op, target, could].filter(Boolean).join(" ");
  return {
    ...{ category_uid: category, category_name: "Application Activity" },
    ...{ class_uid: eventClass, class_name: "API Activity" },
    ...{ activity_id: activity, activity_name: name, type_uid: eventClass * 100 + activity },
    time: Date.parse(at),
    ...(refused ? { severity_id: 3, severity: "Medium" } : { severity_id: 1, severity: "Informational" }),
    ...{ status_id: status, status: statusName, status_code: code ?? undefined },
    message: detail ? `${summary}: ${detail}` : summary,
    metadata: {
      version: "1.3.0",
      product: { name: "Nucleus", vendor_name: "Nucleus", version: manifest.version },
      ...{
        uid: `${run}/${seq}`,
        correlation_uid: `${run}/${id ?? process}`,
        event_code: type,
        log_name: run,
      },
    },
    actor: { process: { uid: `${run}/${process}`, name: process } },
    src_endpoint: { name: process },
    api: { operation, service: { name: service ?? "kernel" }, request: id ? { uid: id } : undefined },
    resources: target === null ? undefined : [{ name: target }],
    unmapped: { ...row.record, could: row.could, for: row.for },
  };
}
