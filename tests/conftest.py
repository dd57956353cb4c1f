import os
from pathlib import Path

import pytest
from hypothesis import settings

# Two workers share two cores, and plots need no screen.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which the project does not ship."""
    folder = os.environ.get("SVMQP_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set SVMQP_DATA to the folder of public data sets")
    return Path(folder)
