"""The fused kernels through NVIDIA's own compiler, which needs no card."""

import re

import pytest

SINGLE = ["float16", "bfloat16", "float32"]
DOUBLE = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", *SINGLE, "float64"]
TYPES = [(stored, "float32") for stored in SINGLE] + [(stored, "float64") for stored in DOUBLE]


@pytest.fixture
def nvrtc(simulated):
    """A run that demands the simulator demands this too."""
    from cupy_backends.cuda.libs import nvrtc

    return nvrtc


@pytest.mark.parametrize("architecture", ["sm_75", "sm_86", "sm_90"])
@pytest.mark.parametrize(("stored", "precision"), TYPES)
def test_kernels_fit_in_registers_and_shared_memory(nvrtc, architecture, stored, precision):
    from arraypca._kernels.cuda import launching

    program = nvrtc.createProgram(launching.source(), "fused.cu", (), ())
    options = [*launching.options(stored, precision), "-ftz=true", f"-arch={architecture}", "-Xptxas=-v"]
    try:
        nvrtc.compileProgram(program, options)
    finally:
        log = nvrtc.getProgramLog(program)
        print(log)
        nvrtc.destroyProgram(program)
    assert "warning" not in log
    assert sorted(re.findall(r"entry function '(\w+)'", log)) == ["centre", "moments", "project", "unpack"]
    assert re.findall(r"(\d+) bytes (?:stack frame|spill stores|spill loads)", log) == ["0"] * 12
    assert 0 < max(map(int, re.findall(r"(\d+) bytes smem", log))) <= 48 * 1024
