/** The process of one attempt of one run. */
process.send?.({ type: "ended", how: "failed", error: "no runner" });
