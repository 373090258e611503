const apiDocs = document.getElementById("api-docs");
SwaggerUIBundle({ domNode: apiDocs, url: apiDocs.dataset.schema, validatorUrl: null, defaultModelsExpandDepth: 0 });
