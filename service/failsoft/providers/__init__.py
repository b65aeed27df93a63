"""One typed client a provider: the request, the checks on its answer, and its guard."""
