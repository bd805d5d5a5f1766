"""Sections on data that starts in the host's memory."""

import math
from functools import partial

from gpu_bench import COUNT, OURS, against, both_kernels, eigenvalue_error, fastest_exact
from gpu_card import upload_rate
from gpu_data import host_rows, score_error
from gpu_peers import dense_peers

from arraypca import PCA


def usual(bench):
    _from_host(bench, bench.options.host_gb)


def large(bench):
    _from_host(bench, bench.options.large_host_gb)


def _from_host(bench, gigabytes):
    rate = upload_rate(bench)
    bench.record("card", {"pinned upload GB/s": rate})
    rows, exact = host_rows(bench, gigabytes)
    title, error_of = f"{rows.nbytes / 1e9:.3g} GB", eigenvalue_error(exact)

    def fit(backend=bench.backend.name):
        return PCA(COUNT, backend=backend).fit(rows)

    bench.free()
    first, pca = bench.once(fit)
    held = bench.cupy.get_default_memory_pool().total_bytes() / 1e9
    bench.record(title, {"first fit ms": first, "device memory GB": against(held, 2, at_least=False)})
    ours = bench.ours(title, both_kernels(lambda: fit().explained_variance_), error_of)[OURS]
    bench.record(title, {"share of the upload rate": against(rows.nbytes / ours / 1e6 / rate, 0.6)})
    bench.ours(title, {f"{OURS}, transform": partial(pca.transform, rows)}, score_error(pca, rows))
    bench.ours(title, {f"{OURS} on the CPU": lambda: fit("numpy").explained_variance_}, error_of)
    lead = _uploaded_whole(bench, title, rows, error_of) / ours
    bench.record(title, {"lead over asarray and the fastest exact peer": against(lead, 1.5)})


def _uploaded_whole(bench, title, rows, error_of):
    """Milliseconds for cupy.asarray and then the fastest exact peer."""
    bench.free()
    try:
        upload, uploaded = bench.time(partial(bench.cupy.asarray, rows))
    except (MemoryError, RuntimeError) as error:
        bench.record(title, {"asarray": f"cannot run: {str(error)[:200]}"})
        return math.nan
    bench.record(title, {"asarray ms": upload})
    return upload + fastest_exact(bench.peers(title, dense_peers(bench, uploaded), error_of))
