/** Measures one peer in a fresh process, as each of our runs is one. */
const [name, task] = process.argv.slice(2);
const { default: measure } = await import(`./${name}.ts`);
console.log(JSON.stringify(await measure(JSON.parse(task ?? ""))));

export {};
