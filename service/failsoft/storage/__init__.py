"""Orders, jobs and flags, kept durably. Each query is written once, for every database."""
