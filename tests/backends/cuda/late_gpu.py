"""A stand-in for a GPU whose copies and kernels run as late as the rules allow. It is not a GPU.

Work queued on a stream does nothing until something waits for it, so code that reuses a buffer without
waiting reads the wrong data every time.
"""

from collections import deque

import numpy as np


class Stream:
    def __init__(self):
        self.queue = deque()
        self.finished = 0

    def submit(self, work):
        self.queue.append(work)

    def record(self):
        return Event(self, self.finished + len(self.queue))

    def wait(self, event):
        self.submit(event.synchronize)

    def run_until(self, count):
        while self.finished < count:
            work = self.queue.popleft()
            self.finished += 1
            work()

    def synchronize(self):
        self.record().synchronize()


class Event:
    def __init__(self, stream, position):
        self.stream, self.position = stream, position

    def synchronize(self):
        self.stream.run_until(self.position)


class LateLink:
    """`omit` names one kind of wait to leave out, to show that the tests need it."""

    def __init__(self, omit=None, prompt_kernels=False):
        self.prompt_kernels = prompt_kernels
        self.compute, self.copies, self.omit = Stream(), Stream(), omit
        self.allocations = 0

    def pinned(self, size, dtype):
        self.allocations += 1
        return np.full(size, 77, dtype)

    def buffer(self, size, dtype):
        return np.full(size, 99, dtype)

    def mark(self):
        return self.compute.record()

    def wait(self, event):
        if self.omit != "kernels wait for the copy":
            self.compute.wait(Event(event.stream, event.position))

    def upload(self, values, target, after):
        if self.omit != "the copy waits for kernels":
            self.copies.wait(after)
        self.copies.submit(lambda: np.copyto(np.asarray(target), np.asarray(values)))
        event = self.copies.record()
        if self.omit == "the host waits for the copy":
            event.synchronize = lambda: None
        return event

    download = upload

    def drain(self):
        self.copies.synchronize()


def torch_backend():
    """The real CUDA backend's logic over CPU tensors, with late copies."""
    import torch

    from arraypca._backends.cuda import CudaBackend
    from arraypca._backends.torch_ import TorchBackend

    class Link(LateLink):
        def buffer(self, size, dtype):
            backend.uploads_started += 1
            return torch.from_numpy(super().buffer(size, dtype))

        def wait(self, event):
            event.synchronize()  # PyTorch's CPU kernels run at once, so they cannot be held back.

    class Backend(TorchBackend, CudaBackend):
        index = uploads_started = 0
        memory_of = stream_handle = None  # It has no fused kernels.
        copied_block_bytes = 2**22 + 2**20

        def link(self):
            return Link()

        def from_host(self, array):
            return super().from_host(array).clone()

    backend = Backend(torch.device("cpu"))
    backend.accelerated = backend.queued = True
    return backend
