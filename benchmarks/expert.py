"""The best stack that an expert would assemble from libraries, on two threads."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import faiss
import numpy as np
from minisom import MiniSom

THREADS = 2
SIDE = 10
TILE_PIXELS = 65_536


class ExpertStack:
    """Maps and gains are worked out beforehand for the given height, and every buffer is made once.

    Its maps learn from the cube itself. Only its time is used, and that does not depend on what they learn.
    """

    def __init__(self, calibration, height_mm, cube, product):
        references, bands = calibration.references, len(cube)
        self._dark, self._gain = references.dark, np.nan_to_num(references.gain)
        self._maps = [[*cv2.split(pixel_map)] for pixel_map in calibration.rectifier.maps(height_mm)]
        self._flat, self._cube = np.empty_like(self._dark), np.empty_like(cube)
        self._is_product = np.empty(cube[0].size, np.uint8)
        self._pool = ThreadPoolExecutor(THREADS)

        spectra = np.nan_to_num(cube.reshape(bands, -1).T)
        self.first_som, self._first = _som(spectra)
        _, self._third = _som(spectra[product.ravel()])
        winners = self._first.search(spectra, 1)[1][:, 0]
        hits = np.bincount(winners, minlength=SIDE**2)
        self._product_neurons = (2 * np.bincount(winners, product.ravel(), SIDE**2) > hits).astype(np.uint8)
        self._product_map = np.random.default_rng(0).random((SIDE**2, bands * 32), np.float32)

    def floor(self, frames):
        def rectify(band):
            np.subtract(frames[band], self._dark[band], out=self._flat[band])
            self._flat[band] *= self._gain[band]
            cv2.remap(self._flat[band], *self._maps[band], cv2.INTER_LINEAR, self._cube[band])

        list(self._pool.map(rectify, range(len(frames))))

    def grade(self, frames):
        """One call a library, each on its own two threads."""
        self.floor(frames)
        faiss.omp_set_num_threads(THREADS)
        spectra = cv2.merge(list(self._cube)).reshape(-1, len(frames))
        return self._finish(self._search(spectra, slice(None)))

    def grade_in_tiles(self, frames):
        """The same calls, tuned further: on tiles that stay in cache, spread over two threads."""
        self.floor(frames)
        planes = self._cube.reshape(len(frames), -1)

        def search(start):
            faiss.omp_set_num_threads(1)
            tile = slice(start, start + TILE_PIXELS)
            return self._search(cv2.transpose(planes[:, tile]), tile)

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
    index = faiss.IndexFlatL2(spectra.shape[1])
    index.add(som.get_weights().reshape(SIDE**2, -1).astype(np.float32))
    return som, index
