import os
from pathlib import Path

import pytest

pytest_plugins = ["pytester", "quantcheck.pytest_plugin"]


@pytest.fixture
def fixtures():
    """CI runs a copy of these tests outside the checkout."""
    return Path(os.environ.get("QUANTCHECK_FIXTURES") or Path(__file__).parents[3] / "fixtures")
