"""Grafana dashboards for the checkout service, and their source."""
