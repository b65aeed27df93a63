"""Prometheus rules for the checkout service, with their source, tests and runbooks."""
