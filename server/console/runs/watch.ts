/** Keeps a page up with one run. */
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Run, RunDetail, RunEvent } from "../../../runtime/hosting/runs/shapes.ts";
import { follow, path } from "../api.ts";
import { asError, useLoad } from "../hooks.ts";
import { createStory, type Story, tell } from "./story/index.ts";

/** However fast events come, the page is drawn no more often than this. */
const drawMs = 60;

/** The run has processes. */
export const isLive = ({ status }: Run): boolean => status === "running" || status === "idle";

export interface Watched {
  run: RunDetail;
  story: Story;
  /** Asks the server for the run again. */
  reload(): void;
}

export function useRun(id: string) {
  const detail = useLoad<RunDetail>(path`/runs/${id}`, {
    everyMs: (run) => (run?.status === "running" ? 1500 : 15_000),
  });
  const story = useMemo(createStory, [id]);
  const [, setDrawn] = useState(0);
  const [line, setLine] = useState<{ lost?: boolean; error?: Error }>({});
  const [tries, setTries] = useState(0);
  const attempts = detail.value?.attempts.length;

  useEffect(() => {
    if (attempts === undefined) return;
    const leaving = new AbortController();
    let isDue = false;
    function onEvent(event: RunEvent, eventId: number): void {
      tell(story, event, eventId);
      if (isDue) return;
      isDue = true;
      setTimeout(() => {
        isDue = false;
        setDrawn(story.last);
      }, drawMs);
    }
    const onConnected = (connected: boolean) => setLine({ lost: !connected });
    follow(path`/runs/${id}/events`, {
      signal: leaving.signal,
      after: story.last,
      onEvent,
      onConnected,
    }).catch((thrown) => setLine({ error: asError(thrown) }));
    return () => leaving.abort();
  }, [story, attempts, tries]);

  useEffect(() => {
    if (story.changes.run > 0) detail.reload();
  }, [story.changes.run]);

  return { detail, story, ...line, reconnect: () => setTries(tries + 1) };
}
