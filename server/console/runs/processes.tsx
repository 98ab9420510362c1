/** The live processes of a run, what each holds, and revocation. */
import { useState } from "preact/hooks";
import { isMain } from "../../../runtime/chat/names.ts";
import type { Tree } from "../../../runtime/hosting/runs/shapes.ts";
import { counted, inert, inFull } from "../../../runtime/text.ts";
import { api, path } from "../api.ts";
import { compact, whole } from "../format.ts";
import { useLoad } from "../hooks.ts";
import { hrefs } from "../routes.ts";
import { Button, Confirm, Empty, Loaded, Meter } from "../ui/index.ts";
import { Fold } from "./parts.tsx";
import { isLive, type Watched } from "./watch.ts";

type Kernel = Tree["kernels"][number];
type Process = Kernel["processes"][number];
type Capability = Process["capabilities"][number];
type Held = Capability & { holder: string };

/** All that a revocation takes with it. */
function derivedFrom({ processes }: Kernel, id: string): Held[] {
  const held = processes.flatMap(({ path, capabilities }) =>
    capabilities.map((one) => ({ ...one, holder: path })),
  );
  const byParent = Map.groupBy(held, ({ parent }) => parent);
  const found = [...(byParent.get(id) ?? [])];
  for (const one of found) found.push(...(byParent.get(one.id) ?? []));
  return found;
}

function Terms({
  capability: { service, ops, scope, except, ask, loan, expiresAt },
}: {
  capability: Capability;
}) {
  const limits = [
    `on ${inFull(scope)}`,
    except.length > 0 && `except ${inFull(except)}`,
    ask.length > 0 && `asks before ${inFull(ask)}`,
    loan && "a loan",
    expiresAt && `until ${new Date(expiresAt).toLocaleString()}`,
  ];
  return (
    <div>
      <p>
        {inert(service)}: {inert(inFull(ops))}
      </p>
      <p class="meta">{limits.map((limit) => limit && <span>{inert(limit)}</span>)}</p>
    </div>
  );
}

const Budgets = ({ capability: { name, budgets } }: { capability: Capability }) => (
  <div class="meta">
    {budgets.map(({ counter, ceiling, spent, reserved }) => (
      <div key={counter} title={`${whole(reserved)} more are reserved`}>
        {whole(spent)} of {whole(ceiling)} {counter}
        <Meter label={`${counter} of ${name}`} value={spent + reserved} max={ceiling} />
      </div>
    ))}
  </div>
);

interface BranchProps {
  process: Process;
  below: Map<string, Process[]>;
  onRevoke(held: Held): void;
}

function Branch({ process: { path, program, isolation, calls, capabilities }, ...rest }: BranchProps) {
  const children = rest.below.get(path) ?? [];
  const tokens = capabilities.flatMap(({ budgets }) => budgets).find(({ counter }) => counter === "tokens");
  const summary = (
    <>
      <code>{inert(path)}</code>{" "}
      <span class="meta">
        <span>{inert(program)}</span>
        <span>{isolation}</span>
        {calls > 0 && <span>{counted(calls, "call")} in flight</span>}
        {tokens && <span>{`${compact(tokens.spent)} of ${compact(tokens.ceiling)} tokens`}</span>}
      </span>
      <span class="holds">holds {inert(capabilities.map(({ name }) => name).join(", ")) || "nothing"}</span>
    </>
  );
  return (
    <li aria-label={path}>
      <Fold class="process" summary={summary} open={isMain(path)}>
        {() =>
          capabilities.map((capability) => (
            <div key={capability.id} class="capability">
              <b>{inert(capability.name)}</b>
              <Terms capability={capability} />
              <Budgets capability={capability} />
              <Button
                small
                aria-label={`Revoke ${capability.name} of ${path}`}
                onClick={() => rest.onRevoke({ ...capability, holder: path })}
              >
                Revoke
              </Button>
            </div>
          ))
        }
      </Fold>
      {children.length > 0 && (
        <ul>
          {children.map((child) => (
            <Branch key={child.path} process={child} {...rest} />
          ))}
        </ul>
      )}
    </li>
  );
}

function KernelView({ kernel, run, reload }: { kernel: Kernel; run: string; reload(): void }) {
  const [chosen, choose] = useState<Held>();
  const paths = new Set(kernel.processes.map(({ path }) => path));
  const below = Map.groupBy(kernel.processes, ({ path }) => {
    const parent = path.replace(/\/?[^/]*$/, "");
    return paths.has(parent) ? parent : "";
  });
  const isService = ({ path }: Process) => Number(path.startsWith("_services/"));
  const taken = chosen ? derivedFrom(kernel, chosen.id) : [];
  const revoke = () =>
    api.post(path`/runs/${run}/revoke`, { records: kernel.records, capability: chosen?.id }).then(reload);
  return (
    <section class="stack">
      <p class="meta">
        <span>Kernel {kernel.records}</span>
        <span>Open a process to see what it holds, or to revoke it.</span>
      </p>
      <ul class="processes">
        {below
          .get("")
          ?.toSorted((a, b) => isService(a) - isService(b))
          .map((process) => (
            <Branch key={process.path} {...{ process, below }} onRevoke={choose} />
          ))}
      </ul>
      {chosen && (
        <Confirm
          title={inert(`Revoke ${chosen.name} of ${chosen.holder}?`)}
          verb="Revoke"
          danger
          onConfirm={revoke}
          onClose={() => choose(undefined)}
        >
          <div class="card">
            <Terms capability={chosen} />
          </div>
          <p>
            Its calls in flight are cancelled, and commands that have it mounted are killed. The records name
            you.
          </p>
          <p>{taken.length > 0 ? "All that derives from it goes too:" : "Nothing derives from it."}</p>
          {taken.length > 0 && (
            <ul class="taken">
              {taken.map(({ id, name, holder }) => (
                <li key={id}>
                  {inert(name)} of <code>{inert(holder)}</code>
                </li>
              ))}
            </ul>
          )}
        </Confirm>
      )}
    </section>
  );
}

export function Processes({ run }: Watched) {
  const tree = useLoad<Tree>(isLive(run) ? path`/runs/${run.id}/tree` : undefined, { everyMs: 2000 });
  const nothing = (
    <Empty title="No process is running">
      <p>
        What each one held and did is in <a href={hrefs.run(run.id, "audit")}>the records</a>.
      </p>
    </Empty>
  );
  if (!isLive(run)) return nothing;
  return (
    <Loaded from={tree}>
      {({ kernels }) =>
        kernels.length === 0
          ? nothing
          : kernels.map((kernel) => (
              <KernelView key={kernel.records} kernel={kernel} run={run.id} reload={tree.reload} />
            ))
      }
    </Loaded>
  );
}
