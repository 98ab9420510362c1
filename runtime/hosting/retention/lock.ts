import { SetupError } from "../../errors.ts";
import { lock } from "../../lock.ts";

export async function tryLock(path: string): Promise<Disposable | undefined> {
  try {
    return { [Symbol.dispose]: await lock(path, "") };
  } catch (error) {
    if (error instanceof SetupError) return undefined;
    throw error;
  }
}

/** Held by a backup or by a deletion, since a backup that lost records under way would look tampered with. */
export const holdOffRemovals = (root: string) => tryLock(`${root}/removals`);
