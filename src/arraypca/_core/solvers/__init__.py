"""Ways to the leading eigenpairs of C, the covariance of the prepared rows. Each has the same two functions."""

from typing import Protocol

from ..._sources import Source
from ..request import Plan, Request
from ..standardize import Eigenpairs, Problem
from ..summary import Summary
from . import covariance, gram, krylov, qr
from .choice import plan_for
from .refinement import refine_by_qr


class Solver(Protocol):
    def measure(self, source: Source, request: Request, plan: Plan) -> Summary:
        """The first pass: the columns' moments, and whatever products the solver takes along with them."""

    def solve(self, problem: Problem, source: Source | None, plan: Plan) -> Eigenpairs | None:
        """None if it cannot find them exactly enough or soon enough. Only the covariance needs no source."""


SOLVERS: dict[str, Solver] = {"covariance": covariance, "gram": gram, "krylov": krylov, "qr": qr}
