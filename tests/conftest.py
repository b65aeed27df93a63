import os

import pytest

pytest.register_assert_rewrite("tests.support")


def pytest_configure():
    """A developer's own lab, database and colors must not reach the tests or their children."""
    for name in list(os.environ):
        if name.startswith("FAILSOFT_") and name != "FAILSOFT_CACHE_DIR":
            del os.environ[name]
    os.environ.pop("FORCE_COLOR", None)
