/** What has changed in a project's files since its checkpoint. */
import { useState } from "preact/hooks";
import type { Diff as Changed } from "../../../runtime/hosting/projects/shapes.ts";
import { api, path, save } from "../api.ts";
import { useLoad } from "../hooks.ts";
import { Button, Confirm, Diff, Empty, Loaded, When } from "../ui/index.ts";

export function Changes({ project }: { project: string }) {
  const changes = useLoad<Changed>(path`/projects/${project}/diff`);
  const [confirming, setConfirming] = useState(false);
  function shown({ patch, omitted, since }: Changed) {
    const any = patch !== "" || omitted.length > 0;
    return (
      <div class="stack">
        <div class="row bar">
          <p class="grow quiet">
            Since the checkpoint: <When time={since} />
          </p>
          <Button onClick={changes.reload}>Refresh</Button>
          <Button disabled={!patch} onClick={() => save(patch, `${project}.patch`)}>
            Download
          </Button>
          <Button look="primary" disabled={!any} onClick={() => setConfirming(true)}>
            Checkpoint…
          </Button>
        </div>
        {any ? (
          <Diff {...{ patch, omitted }} />
        ) : (
          <Empty title="No changes">
            <p>What agents and people change in the files shows here, until you take the next checkpoint.</p>
          </Empty>
        )}
      </div>
    );
  }
  return (
    <>
      <Loaded from={changes} waiting="Comparing the files with the checkpoint…">
        {shown}
      </Loaded>
      {confirming && (
        <Confirm
          title="Take a checkpoint?"
          verb="Checkpoint"
          onConfirm={() => api.post(path`/projects/${project}/checkpoint`).then(changes.reload)}
          onClose={() => setConfirming(false)}
        >
          <p>
            The files stay as they are, and changes are counted from now. The earlier checkpoint is not kept,
            so download the patch first if you may want to go back.
          </p>
        </Confirm>
      )}
    </>
  );
}
