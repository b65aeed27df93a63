"""Metrics, traces and logs. The business knows nothing of them."""
