/** With no times on record, as in CI, Vitest starts the largest files first. A slow one that starts last leaves a core idle. */
import { BaseSequencer } from "vitest/node";

const slow = /(install|batch-resume|lean\/(prove|prove-targets|ultramath|console))\.test\.ts$/;

export class SlowFirst extends BaseSequencer {
  override async sort(files) {
    const rank = ({ moduleId }) => Number(!slow.test(moduleId));
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}
