"""Finding plugins and building what they offer."""
