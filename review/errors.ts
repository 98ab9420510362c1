/** A run that cannot answer the question. The exit status is 1. */
export class ReviewError extends Error {}
