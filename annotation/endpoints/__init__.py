"""A project's OpenAI-compatible model servers, and the client that calls them."""
