import ptxrun
import pytest
from kernels import COPY, HEADER, SAXPY


@pytest.fixture(scope="session")
def saxpy():
    return ptxrun.load(SAXPY)["saxpy"]


@pytest.fixture(scope="session", params=[False, True], ids=["plain", "sanitized"])
def copy(request):
    return ptxrun.load(HEADER + COPY, sanitize=request.param)["copy"][1, 1]
