/** Tries a goal again with what the other branches have proved. */
import { type Desk, type Found, isProof, proved } from "./desk.ts";
import { lemmasAtHand } from "./interface.ts";
import { inductions, thenEach } from "./structure.ts";
import { closers, listed } from "./tactics.ts";

/** So that the written proof holds only the lemmas that it needs. */
async function withFewest(desk: Desk, proof: string, names: string[]): Promise<string> {
  let least = proof;
  for (const name of names) {
    const without = least
      .replaceAll(`, ${name},`, ",")
      .replaceAll(`, ${name}]`, "]")
      .replaceAll(`[${name}, `, "[");
    if (without !== least && isProof((await desk.attempt([without]))[0])) least = without;
  }
  return least;
}

export async function useLemmas(desk: Desk): Promise<Found> {
  const names = desk.lemmas
    .flatMap(({ name, general }) => (general ? name : []))
    .slice(-lemmasAtHand.general);
  // Together they may rewrite in a circle, so each is tried alone too.
  const sets = names.length > 1 ? [names, ...names.slice(-4).map((name) => [name])] : [names];
  const found = await desk.firstProof([
    ...names.map((name) => `apply ${name} <;> assumption`),
    `simp${listed(names)}`,
    ...closers(desk, names),
    ...sets.flatMap((set) => closers(desk, set).slice(0, 1)),
    ...thenEach(inductions(desk).slice(0, 3), closers(desk, names)),
  ]);
  const [candidate] = found?.candidates ?? [];
  return candidate && proved(await withFewest(desk, candidate.proof, names));
}
