const [firstMs, longestMs] = [15_000, 120_000];

/** Calls `speak` when nothing has been shown for a while, and ever more rarely while the silence lasts. */
export function breakSilences(speak: (seconds: number) => void, isHeld: () => boolean) {
  const began = Date.now();
  let [since, waitMs] = [began, firstMs];
  const timer = setInterval(() => {
    if (isHeld() || Date.now() - since < waitMs) return;
    const next = Math.min(2 * waitMs, longestMs);
    speak(Math.round((Date.now() - began) / 1000));
    [since, waitMs] = [Date.now(), next];
  }, 1000);
  return {
    heard(): void {
      [since, waitMs] = [Date.now(), firstMs];
    },
    stop: () => clearInterval(timer),
  };
}
