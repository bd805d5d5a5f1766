"""`arraypca backends`."""

from argparse import Namespace

from .. import _kernels as kernels
from .._backends import backend_status
from .._config import backend_name
from .process import writing_output


def run(arguments: Namespace) -> None:
    status = backend_status()
    width = max(map(len, status))
    with writing_output():
        for name, problem in status.items():
            verdict = "usable" if problem is None else "not usable: " + " ".join(problem.split())
            print(f"{name:{width}}  {verdict}")
        print(f"\nCPU kernels: {kernels.status()}.")
        print(f"In force: {backend_name()}. Choose with --backend or ARRAYPCA_BACKEND.")
