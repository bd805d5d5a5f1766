"""Marks for what a system lacks. Under Wine, only a fault shown to be Wine's is a reason to skip."""

import ctypes
import os
import sys

import pytest
from oracle import blas_limits

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows has no fork")
only_windows = pytest.mark.skipif(not WINDOWS, reason="tests a rule of Windows")
needs_sparse_files = pytest.mark.skipif(WINDOWS and not WINE, reason="NTFS would write gigabytes of zeros")
needs_blas_control = pytest.mark.skipif(
    not blas_limits(), reason="threadpoolctl cannot reach Apple's Accelerate"
)
