/** ISO 8601 for times that mostly fall in one second, since formatting a date costs as much as hashing a record. */
export function createIsoFormatter(): (epochMs: number) => string {
  let second = Number.NaN;
  let prefix = "";
  return (epochMs) => {
    const ms = epochMs % 1000;
    if (epochMs - ms !== second) {
      second = epochMs - ms;
      prefix = new Date(second).toISOString().slice(0, -4);
    }
    return `${prefix}${ms < 10 ? "00" : ms < 100 ? "0" : ""}${ms}Z`;
  };
}
