export const spare = new Map();
