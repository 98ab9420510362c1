// It asks no other host for a badge, keeps no token, and takes no settings from the address.
SwaggerUIBundle({
  dom_id: "#api",
  url: "/openapi.json",
  validatorUrl: null,
  persistAuthorization: false,
  queryConfigEnabled: false,
  // The highlighter takes seconds over a long response.
  syntaxHighlight: false,
  defaultModelsExpandDepth: 0,
});
