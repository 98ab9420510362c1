/** Who is at work in each project, so that it can be stopped and waited for. */
interface Occupant {
  project: string;
  kind: "run" | "request";
  stop(why: string): void;
}

export interface Stay extends Disposable {
  /** It cannot leave for now, so whoever waits for that gets `cause`. */
  stuck(cause: unknown): void;
}

export function createOccupants() {
  const present = new Map<Occupant, { left: Promise<void>; told: boolean }>();
  const matching = (like: Partial<Occupant>) =>
    [...present].filter(
      ([{ project, kind }]) => (like.project ?? project) === project && (like.kind ?? kind) === kind,
    );
  return {
    enter(occupant: Occupant): Stay {
      const { promise, resolve, reject } = Promise.withResolvers<void>();
      promise.catch(() => {});
      present.set(occupant, { left: promise, told: false });
      return {
        stuck: reject,
        [Symbol.dispose]() {
          present.delete(occupant);
          resolve();
        },
      };
    },
    projectsWithRuns: (): string[] => [...new Set(matching({ kind: "run" }).map(([{ project }]) => project))],
    /** Tells each once. It resolves when all have left, and fails if one is stuck. */
    stop(like: Partial<Occupant>, why: string): Promise<unknown> {
      const found = matching(like);
      for (const [occupant, stay] of found) {
        if (stay.told) continue;
        stay.told = true;
        occupant.stop(why);
      }
      return Promise.all(found.map(([, { left }]) => left));
    },
  };
}
