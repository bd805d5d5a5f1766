"""Simulations with known answers. The tests run them briefly; run as a script, they give the docs' figures."""

import warnings

import numpy as np
from scipy.linalg import subspace_angles

import arraypca


def with_spectrum(eigenvalues, rng):
    basis = np.linalg.qr(rng.standard_normal((len(eigenvalues),) * 2))[0]
    return basis * eigenvalues @ basis.T


def with_factors(columns, factors, rng):
    weights = rng.standard_normal((factors, columns))
    return weights.T @ weights + np.eye(columns)


def with_blocks(sizes, loadings):
    """Correlations where each block of columns has one factor, with the given loading."""
    pattern = np.repeat(np.diag(loadings), sizes, axis=0)
    correlation = pattern @ pattern.T
    np.fill_diagonal(correlation, 1)
    return correlation


def sample(covariance, rows, rng):
    return rng.standard_normal((rows, len(covariance))) @ np.linalg.cholesky(covariance).T


def counts(covariance, rows, repeats, rng):
    """Repeats x (parallel, Kaiser, 80%)."""
    return np.array(
        [arraypca.analyze(sample(covariance, rows, rng)).suggested_components for _ in range(repeats)]
    )


def coverage(covariance, kept, standardize, repeats, resamples, rng):
    """By component, how often 500 rows give intervals that hold the true ratio and loadings, and are flagged."""
    deviations = np.sqrt(np.diag(covariance))
    matrix = covariance / np.outer(deviations, deviations) if standardize else covariance
    values, vectors = (np.flip(part, -1)[..., :kept] for part in np.linalg.eigh(matrix))
    true_ratios = values / np.trace(matrix)
    true_loadings = (vectors * np.sqrt(values) / np.sqrt(np.diag(matrix))[:, None]).T
    found = []
    for seed in range(repeats):
        result = arraypca.analyze(sample(covariance, 500, rng), kept, standardize=standardize)
        intervals = result.bootstrap(resamples, seed)
        signs = np.sign((result.eigenvectors.to_numpy() * vectors).sum(axis=0))
        ratios = _hold(intervals.ratios, true_ratios)
        loadings = _hold(intervals.loadings, (true_loadings * signs[:, None]).ravel()).reshape(kept, -1)
        found.append([ratios, loadings.mean(axis=1), ~intervals.ratios["reliable"].to_numpy()])
    return np.mean(found, axis=0)


def _hold(table, truth):
    return ((table["lower"] <= truth) & (truth <= table["upper"])).to_numpy()


def false_alarms(covariance, kept, rows, repeats, rng, blanks=0, **options):
    """The shares of new complete rows beyond the 99% limits of T² and Q."""
    shares = []
    for _ in range(repeats):
        data = sample(covariance, rows, rng)
        if blanks:
            data[rng.random(data.shape) < blanks] = np.nan
        result = arraypca.analyze(data, kept, **options)
        shares.append(
            (result.influence(sample(covariance, 2000, rng)) > result.control_limits()).mean(axis=0)
        )
    return np.mean(shares, axis=0)


def filling_angle(missing, rng):
    """Degrees between the subspaces of 200 x 20 data of rank 3 with 1% noise: complete, and with 20% blanks."""
    signal = rng.standard_normal((200, 3)) @ rng.standard_normal((3, 20))
    complete = signal + 0.01 * signal.std() * rng.standard_normal(signal.shape)
    holed = np.where(rng.random(signal.shape) < 0.2, np.nan, complete)
    bases = (arraypca.analyze(data, 3, missing=missing).eigenvectors for data in (complete, holed))
    return np.degrees(subspace_angles(*bases).max())


def doubtful_limits():
    """The cases in which `control_limits` warns."""
    rng = np.random.default_rng(2)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", arraypca.AccuracyWarning)
        for kept in (30, 55):
            shares = false_alarms(with_factors(60, 3, rng), kept, 200, 40, rng)
            print(f"% beyond T², Q; 60 columns, {kept} kept:", 100 * shares)
        for missing in ("iterative", "mean"):
            shares = false_alarms(with_factors(12, 3, rng), 3, 200, 40, rng, 0.2, missing=missing)
            print(f"% beyond T², Q; 20% blanks, {missing}:", 100 * shares)


def main():
    rng = np.random.default_rng(1)
    np.set_printoptions(precision=3, suppress=True)
    noise = counts(np.eye(60), 300, 100, rng)
    print("noise: parallel keeps one in", np.mean(noise[:, 0] == 1), "and Kaiser keeps", noise[:, 1].mean())
    print(
        "three factors: three in", np.mean(counts(with_blocks([20] * 3, [0.5] * 3), 300, 100, rng)[:, 0] == 3)
    )
    for missing in ("iterative", "mean"):
        angles = [filling_angle(missing, rng) for _ in range(100)]
        print(f"{missing}: median {np.median(angles):.3f}, largest {max(angles):.3f} degrees")
    for name, covariance, kept in [
        ("10 columns, 3 factors", with_factors(10, 3, rng), 3),
        ("60 columns, 3 factors", with_factors(60, 3, rng), 3),
        ("300 columns, 3 factors", with_factors(300, 3, rng), 3),
        ("20 columns, 3 factors, 6 kept", with_factors(20, 3, rng), 6),
        ("10 columns of noise, 3 kept", np.eye(10), 3),
        ("60 columns of noise, 3 kept", np.eye(60), 3),
    ]:
        print(f"% beyond T², Q; {name}:", 100 * false_alarms(covariance, kept, 200, 200, rng))
    doubtful_limits()
    for name, covariance, standardize in [
        ("blocks", with_blocks([5, 3, 2], [0.8, 0.75, 0.7]), True),
        ("halving", with_spectrum(0.5 ** np.arange(10), rng), False),
        ("PC2 and PC3 tied", with_spectrum([6, 3, 3] + [0.5] * 7, rng), False),
    ]:
        print(
            f"ratios held, loadings held, flagged; {name}:",
            *coverage(covariance, 3, standardize, 400, 200, rng),
        )


if __name__ == "__main__":
    main()
