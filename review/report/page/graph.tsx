import { useMemo } from "preact/hooks";
import { clipped, counted, inert } from "../../../runtime/text.ts";
import { commandsSuffix, type GrantNode, isReplayed, type ReportData } from "../data.ts";
import { type Card, layOut, size } from "./layout.ts";
import { listOf } from "./tables.tsx";

const [sourceWidth, sourceY] = [96, size.head + size.row / 2 + 1];

function termsOf({ ops, service, scope, except, ask }: GrantNode): string {
  const more = [
    except.length > 0 && `except ${listOf(except)}`,
    ask.length > 0 && `asks before ${listOf(ask)}`,
  ];
  const what = ops.length > 4 ? counted(ops.length, "op") : listOf(ops);
  return [`${what} on ${inert(service)}: ${listOf(scope)}`, ...more].filter(Boolean).join("; ");
}

function GrantRow({ grant, y, replayed }: { grant: GrantNode; y: number; replayed: boolean }) {
  const { id, name, calls, copies, loan, ended, ops } = grant;
  const state = [ended, replayed && (calls > 0 ? counted(calls, "call") : "never used")]
    .filter(Boolean)
    .join(", ");
  return (
    <g class="grant" transform={`translate(0 ${y})`}>
      <title>{`${inert(id)}: ${termsOf(grant)} (${listOf(ops)})`}</title>
      <line x2={size.width} />
      <text x={10} y={16} class="strong">
        {clipped(inert(name), 16)}
        {loan && <tspan class="faint">{copies > 1 ? ` lent ×${copies}` : " lent"}</tspan>}
      </text>
      <text x={size.width - 10} y={16} class={`end ${ended ? "deny" : calls > 0 ? "faint" : "ask"}`}>
        {state}
      </text>
      <text x={10} y={32} class="faint">
        {clipped(termsOf(grant), 48)}
      </text>
    </g>
  );
}

function Holder({
  card: { path, kind, x, y, height, rows, hidden },
  replayed,
}: {
  card: Card;
  replayed: boolean;
}) {
  const more = [
    hidden.grants > 0 && counted(hidden.grants, "more grant"),
    hidden.children > 0 && `${hidden.children.toLocaleString("en")} more below it`,
  ].filter(Boolean);
  const name = path.endsWith(commandsSuffix) ? "its commands" : path.slice(path.lastIndexOf("/") + 1);
  return (
    <svg class="card" {...{ x, y, height }} width={size.width} role="img" aria-label={inert(path)}>
      <title>{inert(path)}</title>
      <rect x={0.5} y={0.5} width={size.width - 1} height={height - 1} rx={6} />
      <text x={10} y={20} class="heading">
        {clipped(inert(name), 24)}
      </text>
      <text x={size.width - 10} y={20} class="end faint">
        {path.startsWith("_services/") && kind !== "mounts" ? "service" : kind}
      </text>
      {rows.map((row) => (
        <GrantRow key={row.place} grant={row.grant} y={row.y - y} replayed={replayed} />
      ))}
      <text x={10} y={height - 8} class="faint">
        {more.length > 0 ? `not drawn: ${more.join(", ")}` : rows.length === 0 && "no handles"}
      </text>
    </svg>
  );
}

function curve(fromX: number, fromY: number, toX: number, toY: number): string {
  const bend = Math.max(24, Math.abs(toX - fromX) / 2);
  return `M${fromX} ${fromY}C${fromX + bend} ${fromY} ${toX - bend} ${toY} ${toX} ${toY}`;
}

/** The way to a service goes around the programs, or it would seem to come from one of them. */
const fromSource = (x: number, y: number) =>
  x > size.margin ? `M${sourceWidth / 2} ${sourceY + 16}V${y}H${x}` : curve(sourceWidth, sourceY, x, y);

export function Graph({ data, process }: { data: ReportData; process: string }) {
  const { cards, width, height, hiddenRoots } = useMemo(() => layOut(data, process), [data, process]);
  const rows = cards.flatMap(({ x, rows }) => rows.map((row) => ({ ...row, x, y: row.y + size.row / 2 })));
  const byPlace = new Map(rows.map((row) => [row.place, row]));

  return (
    <>
      <div class="scrolls">
        <svg
          class="graph"
          viewBox={`0 0 ${width} ${Math.max(height, 80)}`}
          style={{ maxWidth: `${width}px`, minWidth: `${width * 0.85}px` }}
          role="img"
          aria-label="Who delegated what"
        >
          <marker
            id="arrow"
            viewBox="0 0 8 8"
            refX={8}
            refY={4}
            markerWidth={6}
            markerHeight={6}
            orient="auto"
          >
            <path d="M0 0L8 4L0 8z" />
          </marker>
          <rect class="source" x={0.5} y={sourceY - 16} width={sourceWidth} height={32} rx={16} />
          <text x={sourceWidth / 2} y={sourceY + 4} text-anchor="middle">
            composition
          </text>
          {rows.map(({ place, grant, x, y }) => {
            const from = grant.parent === undefined ? undefined : byPlace.get(grant.parent);
            const configured = grant.parent === undefined && data.services.includes(grant.service);
            if (!from && !configured) return null;
            const d = from ? curve(from.x + size.width, from.y, x, y) : fromSource(x, y);
            return (
              <path key={place} d={d} class={`edge ${grant.loan ? "loan" : ""}`} marker-end="url(#arrow)" />
            );
          })}
          {cards.map((card) => (
            <Holder key={card.path} card={card} replayed={isReplayed(data)} />
          ))}
        </svg>
      </div>
      <p class="quiet">
        A solid arrow is a delegation, and a dashed one a loan. A grant's calls include those made through
        what was derived from it. Choose a process to draw its own branch.
        {!isReplayed(data) && " What came after the first fault may be missing."}
        {hiddenRoots > 0 && ` ${counted(hiddenRoots, "more tree")} not drawn.`}
      </p>
    </>
  );
}
