export const projectChores = {};
