import sys
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"
posix = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals, limits or /proc")
