"""HTTP: the door, the routes, and how errors are answered."""
