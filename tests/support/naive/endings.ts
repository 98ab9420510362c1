/** When the naive model takes a capability or a call to have ended. */

/** The caps above one of a detached call that went only because their holders ended, and the first that did not. */
export function outlived({ parent }) {
  const gone = [];
  let above = parent;
  for (; above.holder?.ended && above.parent && !above.call && !above.cut; above = above.parent)
    gone.push(above);
  return { gone, above };
}

export function falls(cap) {
  if (cap.cut || cap.link.service.answerer?.ended) return true;
  if (!cap.call) return cap.holder.ended || cap.parent?.dead;
  return cap.call.over || (cap.call.detached ? outlived(cap).above : cap.parent).dead;
}

/** When several causes meet, the code of any one of them is right. */
export function endingsOf({ caller, answerer, cap, loans = [], dispatched }) {
  const codes = [];
  if (answerer?.ended) codes.push(answerer.ready ? "unknown_outcome" : "unavailable");
  if (caller.ended || (dispatched && (cap.dead || loans.some(({ dead }) => dead)))) codes.push("cancelled");
  if (!dispatched && cap.dead) codes.push(...new Set([cap.dead, "revoked"]));
  return codes;
}
