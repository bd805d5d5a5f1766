"""Marks for what a system lacks. Under Wine, only a fault shown to be Wine's is a reason to skip."""

import ctypes
import os
import sys

import pytest

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows has no fork")
only_windows = pytest.mark.skipif(not WINDOWS, reason="tests a rule of Windows")
