import type { Api } from "../route.ts";

export function addRunRoutes(_api: Api): void {}
