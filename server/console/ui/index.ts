export * from "./controls.tsx";
export * from "./dialog.tsx";
export * from "./diff.tsx";
export * from "./download.tsx";
export * from "./exact.tsx";
export * from "./states.tsx";
