"""A type's schema, narrowed to what Pydantic accepts. Importing its modules needs Pydantic."""
