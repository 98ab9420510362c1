const leastRestMs = 1000;
const restPerWork = 50;

/** For work that grows with a tree. A call does nothing until a second has passed, and fifty times what the last took. */
export function paced(work: () => void, now = () => performance.now()): () => void {
  let due = now();
  return () => {
    const began = now();
    if (began < due) return;
    work();
    due = began + Math.max(leastRestMs, restPerWork * (now() - began));
  };
}
