/** At most `length` long, and never half a character. */
export const startOf = (text: string, length: number): string =>
  text.slice(0, length).replace(/[\ud800-\udbff]$/, "");

/** Keeps the start and the end, and says how much lay between. A cut never splits a character. */
export function shortened(text: string, length: number, advice = ""): string {
  if (text.length <= length) return text.toWellFormed();
  const headLength = Math.ceil(length * 0.7);
  const head = startOf(text, headLength);
  const tail = text.slice(text.length - (length - headLength)).replace(/^[\udc00-\udfff]/, "");
  const cut = text.length - head.length - tail.length;
  return `${head}\n[${cut} characters left out${advice && `: ${advice}`}]\n${tail}`.toWellFormed();
}
