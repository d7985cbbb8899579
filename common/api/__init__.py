"""What all REST views share: errors, pagination, strict validation and the OpenAPI schema."""
