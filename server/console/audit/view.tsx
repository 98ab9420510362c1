import { Empty } from "../ui/index.ts";

export const AuditView = ({ run }: { run: string }) => <Empty title={`Records of ${run}`} />;
