import pytest

import hetero as ht


def card(spec):
    try:
        return ht.device(spec)
    except ht.DeviceUnavailableError as error:
        return pytest.skip(f"needs a GPU: {error}")


@pytest.fixture
def cuda():
    return card("cuda")


@pytest.fixture(params=["cuda", "opencl:gpu"])
def gpu(request):
    return card(request.param)
