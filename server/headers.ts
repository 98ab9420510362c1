/** What tells a browser how little a response may do. */

const policy = (...allowed: string[]) =>
  ["default-src 'none'", ...allowed, "base-uri 'none'", "form-action 'none'", "frame-ancestors 'none'"].join(
    "; ",
  );

/** For our own pages. Nothing inline runs, and nothing comes from another host or goes to one. */
export const pagePolicy = policy(
  "script-src 'self'",
  "style-src 'self'",
  "font-src 'self'",
  "img-src 'self' data: blob:",
  "connect-src 'self'",
);

/** Every response starts with these. The sandbox keeps a project's file inert, even if a browser were to show it. */
export const usualHeaders = new Map([
  ["Cache-Control", "no-store"],
  ["Content-Security-Policy", policy("sandbox")],
  ["Cross-Origin-Opener-Policy", "same-origin"],
  ["Cross-Origin-Resource-Policy", "same-origin"],
  ["Permissions-Policy", "camera=(), geolocation=(), microphone=()"],
  ["Referrer-Policy", "no-referrer"],
  ["X-Content-Type-Options", "nosniff"],
  ["X-DNS-Prefetch-Control", "off"],
  ["X-Frame-Options", "DENY"],
]);
