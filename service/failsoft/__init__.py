"""A checkout service that fails soft."""
