import type { Api } from "../route.ts";

export function addAuditRoutes(_api: Api): void {}
