"""The business: what the shop does, and what it does instead when a provider fails."""
