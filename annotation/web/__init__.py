"""The pages: views, forms and URLs, by area."""
