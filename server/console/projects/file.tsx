/** One file, as text. It is never run or shown as a page. */
import { useState } from "preact/hooks";
import { readable } from "../../../runtime/text.ts";
import { send } from "../api.ts";
import { useLoad } from "../hooks.ts";
import { go, hrefs } from "../routes.ts";
import { Button, DownloadButton, Empty, Loaded } from "../ui/index.ts";
import { Crumbs, DeletePath, fileAt } from "./paths.tsx";

const shown = { bytes: 512 << 10, lines: 10_000 };

interface Start {
  /** None, if it is not text. */
  lines?: string[];
  cut: boolean;
}

async function readStart(at: string, signal: AbortSignal): Promise<Start> {
  const reader = (await send(at, { signal })).body?.getReader();
  const parts: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  while (reader && size <= shown.bytes) {
    const { value } = await reader.read();
    if (!value) break;
    parts.push(value);
    size += value.length;
  }
  await reader?.cancel();
  const content = new Uint8Array(await new Blob(parts).slice(0, shown.bytes).arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[content.subarray(0, 2).join()];
  const text = new TextDecoder(encoding).decode(content, { stream: size > shown.bytes });
  if (text.includes("\0")) return { cut: false };
  const lines = text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : [];
  return { lines: lines.slice(0, shown.lines), cut: size > shown.bytes || lines.length > shown.lines };
}

function Text({ lines, cut }: Start) {
  if (!lines) return <Empty title="This file is not text">Download it to open it.</Empty>;
  if (lines.length === 0) return <Empty title="This file is empty" />;
  return (
    <>
      {lines.some((line) => line.includes("\ufffd")) && (
        <p class="notice warn">Where � shows, this file is not UTF-8. A download has its exact bytes.</p>
      )}
      <ol class="card source">
        {lines.map((line) => (
          <li>{readable(line)}</li>
        ))}
      </ol>
      {cut && <p class="notice">Only the start is shown. Download the file for all of it.</p>}
    </>
  );
}

export function FileView({ project, file }: { project: string; file: string }) {
  const start = useLoad(fileAt(project, file), { read: readStart });
  const [deleting, setDeleting] = useState(false);
  const names = file.split("/");
  return (
    <div class="stack">
      <div class="row bar">
        <Crumbs project={project} to={file} />
        <DownloadButton at={fileAt(project, file)} name={names.at(-1)}>
          Download
        </DownloadButton>
        <Button onClick={() => setDeleting(true)}>Delete…</Button>
      </div>
      <Loaded from={start}>{(value) => <Text {...value} />}</Loaded>
      {deleting && (
        <DeletePath
          {...{ project, target: file }}
          onDeleted={() => go(hrefs.folder(project, names.slice(0, -1).join("/")))}
          onClose={() => setDeleting(false)}
        />
      )}
    </div>
  );
}
