export const auditChores = {};
