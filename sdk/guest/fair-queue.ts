const sliceMs = 2;
/** After this many, answers that are ready get to leave, so the kernel need not wait for the whole slice. */
const tasksAtOnce = 24;

/** Starts tasks one caller at a time, and stops to read new ones, so that a backlog delays only its owner. */
export function createFairQueue(
  defer: (task: () => void) => void,
): (caller: string, task: () => void) => void {
  const queues = new Map<string, (() => void)[]>();
  let scheduled = false;

  function drain(): void {
    const deadline = Date.now() + sliceMs;
    let started = 0;
    // A Map visits entries that are added while it is walked, so re-adding a caller sends it to the back.
    for (const [caller, tasks] of queues) {
      queues.delete(caller);
      const task = tasks.shift();
      if (tasks.length > 0) queues.set(caller, tasks);
      task?.();
      if (queues.size > 0 && (++started >= tasksAtOnce || Date.now() >= deadline)) {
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
    if (!scheduled) void Promise.resolve().then(drain);
    scheduled = true;
  };
}
