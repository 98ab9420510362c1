const sliceMs = 2;

/** Starts tasks one caller at a time, and stops to read new ones, so that a backlog delays only its owner. */
export function createFairQueue(
  defer: (task: () => void) => void,
): (caller: string, task: () => void) => void {
  const queues = new Map<string, (() => void)[]>();
  let scheduled = false;

  function drain(): void {
    const deadline = Date.now() + sliceMs;
    // A Map visits entries that are added while it is walked, so re-adding a caller sends it to the back.
    for (const [caller, tasks] of queues) {
      queues.delete(caller);
      const task = tasks.shift();
      if (tasks.length > 0) queues.set(caller, tasks);
      task?.();
      if (Date.now() >= deadline && queues.size > 0) {
        defer(drain);
        return;
      }
    }
    scheduled = false;
  }

  return (caller, task) => {
    const tasks = queues.get(caller);
    if (tasks) tasks.push(task);
    else queues.set(caller, [task]);
    if (!scheduled) queueMicrotask(drain);
    scheduled = true;
  };
}
