"""Complex Gabor responses beside SciPy's FFT and OpenCV, whose kernels are made beforehand."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy import fft

from experiments.benchmark import Row
from experiments.speed.timing import Job, against, jitted, race
from facepose_jax import gabor

_REACH = 4.5


def _kernels(bank: gabor.GaborBank) -> list[np.ndarray]:
    kernels, sigma = [], float(bank.sigma)
    for (kx, ky), width in zip(
        np.array(bank.wave_vectors), np.repeat(bank.widths, bank.directions), strict=True
    ):
        y, x = np.mgrid[(slice(-round(_REACH * width), round(_REACH * width) + 1),) * 2]
        envelope = np.exp(-(x * x + y * y) / (2 * width**2)) / width**2
        kernels.append(
            np.complex64(envelope * (np.exp(1j * (kx * x + ky * y)) - np.exp(-(sigma**2) / 2)))
        )
    return kernels


def _scipy(kernels: list[np.ndarray], image: np.ndarray) -> Job:
    """Each scale is padded only as far as its own kernels reach."""
    side, spectra = len(image), {}
    for kernel in kernels:
        padded = fft.next_fast_len(side + len(kernel) // 2)
        rolled = np.roll(np.pad(kernel, (0, padded - len(kernel))), -(len(kernel) // 2), (0, 1))
        spectra.setdefault(padded, []).append(fft.fft2(rolled))
    spectra = {padded: np.stack(own) for padded, own in spectra.items()}
    return lambda: [
        fft.ifft2(own * fft.fft2(image, (padded, padded)), overwrite_x=True, workers=-1)[
            :, :side, :side
        ]
        for padded, own in spectra.items()
    ]


def _opencv(kernels: list[np.ndarray], image: np.ndarray) -> Job:
    import cv2

    parts = [np.ascontiguousarray(f(k[::-1, ::-1])) for k in kernels for f in (np.real, np.imag)]
    convolve, pool = (
        partial(cv2.filter2D, image, -1, borderType=cv2.BORDER_CONSTANT),
        ThreadPoolExecutor(2),
    )
    return lambda: list(pool.map(convolve, parts))


def rows(peers: bool) -> list[Row]:
    bank, rng, results = gabor.gabor_bank(), np.random.default_rng(0), []
    for side in (128, 512):
        image, points = rng.random((side, side), np.float32), side * rng.random((47, 2), np.float32)
        jobs = [jitted(gabor.transform, bank, image), jitted(gabor.jets, bank, image, points)]
        if peers:
            jobs += [peer(_kernels(bank), image) for peer in (_scipy, _opencv)]
            np.testing.assert_allclose(jobs[0](), np.concatenate(jobs[2]()), atol=1e-4)
        dense, jets, *theirs = race(*jobs, rounds=9)
        theirs = dict(zip(("SciPy", "OpenCV"), theirs, strict=False))
        results += [
            Row(f"Dense Gabor transform, {side}x{side}", ">= 2x", *against(dense, **theirs)),
            Row(f"47 jets, {side}x{side}", ">= 10x", *against(jets, **theirs)),
        ]
    return results
