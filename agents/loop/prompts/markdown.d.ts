/** The bundler gives a prompt's file as its text. */
declare module "*.md" {
  const text: string;
  export default text;
}
