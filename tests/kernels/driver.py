"""Stands in for the extension, and sends its calls to a build of driver.cpp."""

import ctypes
import shlex
import subprocess
import threading

from numpy.lib.array_utils import byte_bounds


class Driver:
    def __init__(self, command):
        self.process = subprocess.Popen(shlex.split(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.instruction_sets = self.process.stdout.readline().decode().split()
        assert self.instruction_sets, f"{command} did not start"
        self.turn = threading.Lock()

    def run(self, instruction_set, kernel, *arrays):
        with self.turn:
            self._run(instruction_set, kernel, arrays)

    def _run(self, instruction_set, kernel, arrays):
        send, answer = self.process.stdin, self.process.stdout
        send.write(f"{instruction_set} {kernel} {len(arrays)}\n".encode())
        sent = [_send(send, array) for array in arrays]
        send.flush()
        error = answer.readline()
        assert error, f"{kernel} ended the driver, whose report is on standard error"
        for start, before in sent:
            if (after := answer.read(len(before))) != before:
                ctypes.memmove(start, after, len(after))
        if error.strip():
            raise ValueError(error.decode().strip())

    def close(self):
        """A leak shows in the exit status."""
        self.process.communicate()
        assert self.process.returncode == 0


def _send(stream, array):
    if array is None:
        stream.write(b"0 0 0 0 0 0 0 0 0\n")
        return 0, b""
    start, end = byte_bounds(array) if array.size else (array.ctypes.data, array.ctypes.data)
    shape, strides = (1, *array.shape)[-2:], (0, *array.strides)[-2:]
    layout = [ord(array.dtype.kind), array.itemsize, *shape, *strides, array.ctypes.data - start, start % 8]
    content = ctypes.string_at(start, end - start)
    stream.write(" ".join(map(str, [*layout, len(content)])).encode() + b"\n" + content)
    return start, content
