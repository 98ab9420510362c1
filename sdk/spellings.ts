/** How a secret reads once it has been put in JSON or in a query. */
export function spellingsOf(secret: string): string[] {
  const spellings = new Set([
    secret,
    JSON.stringify(secret).slice(1, -1),
    // The three ways into a query each escape other characters.
    encodeURIComponent(secret.toWellFormed()),
    String(new URLSearchParams({ "": secret })).slice(1),
    Object.assign(new URL("http://host"), { search: `?${secret}` }).search.slice(1),
  ]);
  return [...spellings];
}
