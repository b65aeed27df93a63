"""The things that the shop deals in."""
