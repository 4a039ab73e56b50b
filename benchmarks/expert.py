"""The best stack that an expert would assemble from libraries. Of `inline`, it uses only maps and gains as arrays."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import faiss
import numpy as np
import tifffile
from minisom import MiniSom

THREADS = 2
SIDE = 10
TILE_PIXELS = 65_536


def prepare(path, calibration, height_mm, cube, product):
    """Works out all that the expert may know beforehand, the fill's height included.

    Its maps learn from the cube itself. Only its time is used, and that does not depend on what they learn.
    """
    spectra = np.nan_to_num(cube.reshape(len(cube), -1).T)
    first = _som(spectra)
    winners = _index(first).search(spectra, 1)[1][:, 0]
    is_mostly_product = 2 * np.bincount(winners, product.ravel(), SIDE**2) > np.bincount(winners, minlength=SIDE**2)
    np.savez(
        path,
        dark=calibration.references.dark,
        gain=np.nan_to_num(calibration.references.gain),
        maps=np.moveaxis(calibration.rectifier.maps(height_mm), -1, 1),
        first=first,
        third=_som(spectra[product.ravel()]),
        product_neurons=is_mostly_product.astype(np.uint8),
    )


class ExpertStack:
    """Every buffer is made once."""

    def __init__(self, prepared):
        arrays = np.load(prepared)
        self._dark, self._gain, self._maps = arrays["dark"], arrays["gain"], np.ascontiguousarray(arrays["maps"])
        bands, _, rows, columns = self._maps.shape
        self._flat, self._cube = np.empty_like(self._dark), np.empty((bands, rows, columns), np.float32)
        self._is_product = np.empty(rows * columns, np.uint8)
        self._pool = ThreadPoolExecutor(THREADS)
        self._first, self._third = _index(arrays["first"]), _index(arrays["third"])
        self._product_neurons = arrays["product_neurons"]
        self._product_map = np.random.default_rng(0).random((SIDE**2, bands * 32), np.float32)

    def grade(self, path):
        """One call a library, each on its own two threads."""
        frames = tifffile.imread(path)
        np.subtract(frames, self._dark, out=self._flat)
        self._flat *= self._gain
        for flat, maps, plane in zip(self._flat, self._maps, self._cube, strict=True):
            cv2.remap(flat, *maps, cv2.INTER_LINEAR, plane)
        spectra = cv2.merge(list(self._cube)).reshape(-1, len(frames))
        return self._finish(self._search(spectra, slice(None)))

    def grade_in_tiles(self, path):
        """The same calls, tuned further: on tiles that stay in cache, spread over two threads of its own."""
        frames = tifffile.imread(path)
        planes = self._cube.reshape(len(frames), -1)

        def rectify(band):
            np.subtract(frames[band], self._dark[band], out=self._flat[band])
            self._flat[band] *= self._gain[band]
            cv2.remap(self._flat[band], *self._maps[band], cv2.INTER_LINEAR, self._cube[band])

        def search(start):
            faiss.omp_set_num_threads(1)
            tile = slice(start, start + TILE_PIXELS)
            return self._search(cv2.transpose(planes[:, tile]), tile)

        cv2.setNumThreads(1)
        list(self._pool.map(rectify, range(len(frames))))
        return self._finish(sum(self._pool.map(search, range(0, planes.shape[1], TILE_PIXELS))))

    def _search(self, spectra, place):
        distances, winners = self._first.search(spectra, 1)
        inside = self._is_product[place] = self._product_neurons[winners[:, 0]] & (distances[:, 0] < 1)
        return np.bincount(self._third.search(spectra.compress(inside, axis=0), 1)[1][:, 0], minlength=SIDE**2)

    def _finish(self, hits):
        mask = self._is_product.reshape(self._cube.shape[1:])
        histograms = self._pool.map(lambda band: cv2.calcHist([band], [0], mask, [32], [0, 1]), self._cube)
        product = np.square(self._product_map - np.concatenate(list(histograms)).ravel()).sum(axis=1).argmin()
        return product, hits / hits.sum()


def _som(spectra):
    sample = spectra[np.random.default_rng(0).integers(len(spectra), size=2000)]
    som = MiniSom(SIDE, SIDE, spectra.shape[1], random_seed=0)
    som.random_weights_init(sample)
    som.train(sample, len(sample))
    return som.get_weights().reshape(SIDE**2, -1).astype(np.float32)


def _index(weights):
    index = faiss.IndexFlatL2(weights.shape[1])
    index.add(weights)
    return index
