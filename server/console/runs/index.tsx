import { Empty } from "../ui/index.ts";

export const RunPage = ({ run }: { run: string }) => <Empty title={`Run ${run}`} />;
export const StartRun = ({ project }: { project: string }) => <Empty title={`Start a run in ${project}`} />;
