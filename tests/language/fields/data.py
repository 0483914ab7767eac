"""Clustering, statistics, learning, images, signals and sequences."""

import math
import sys

import numpy as np
import scipy.special

import hetero as ht

from .cases import case


@ht.kernel
def nearest_centre(i, points, centres, label, inertia):
    distances = ((points[i] - centres) ** 2).sum(axis=1)
    label[i] = np.argmin(distances)
    inertia[i] = distances.min()


@case(nearest_centre)
def _(rng):
    return 15, rng.normal(size=(15, 5)), rng.normal(size=(4, 5)), np.zeros(15, int), np.zeros(15)


@ht.kernel
def mixture_responsibilities(i, x, weights, means, covariances, out):
    log_p = np.empty(len(weights))
    for k in range(len(weights)):
        lower = np.linalg.cholesky(covariances[k])
        z = np.linalg.solve(lower, x[i] - means[k])
        log_p[k] = np.log(weights[k]) - 0.5 * z @ z - np.log(np.diag(lower)).sum()
    p = np.exp(log_p - log_p.max())
    out[i] = p / p.sum()


@case(mixture_responsibilities)
def _(rng):
    a = rng.normal(size=(3, 2, 2))
    covariances = a @ a.transpose(0, 2, 1) + np.eye(2)
    x, means = rng.normal(size=(6, 2)), rng.normal(size=(3, 2))
    return 6, x, np.array([0.2, 0.5, 0.3]), means, covariances, np.zeros((6, 3))


@ht.kernel
def normalised_layer(i, x, w1, b1, w2, out):
    h = (x[i] - x[i].mean()) / np.sqrt(x[i].var() + 1e-5)
    h = w1 @ h + b1
    h = 0.5 * h * (1 + scipy.special.erf(h / math.sqrt(2)))
    out[i] = scipy.special.expit(h @ w2)


@case(normalised_layer)
def _(rng):
    shapes = (5, 20), (8, 20), (8,), (8, 3), (5, 3)
    return 5, *(rng.normal(0, 0.5, shape).astype(np.float32) for shape in shapes)


SOBEL = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])


@ht.kernel
def sobel_edges(index, image, edges):
    y, x = index
    patch = image[y : y + 3, x : x + 3].astype(np.float64)
    gx, gy = np.sum(patch * SOBEL), np.sum(patch * SOBEL.T)
    edges[y, x] = np.uint8(np.clip(np.hypot(gx, gy), 0, 255))


@case(sobel_edges)
def _(rng):
    return (5, 6), rng.integers(0, 120, (7, 8), np.uint8), np.zeros((5, 6), np.uint8)


@ht.kernel
def bilateral_filter(index, image, radius, sigma, out):
    y, x = index
    window = image[max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1]
    weight = np.exp(-np.sum((window - image[y, x]) ** 2, axis=-1, keepdims=True) / sigma**2)
    out[y, x] = (weight * window).sum(axis=(0, 1)) / weight.sum()


@case(bilateral_filter)
def _(rng):
    return (5, 4), rng.random((5, 4, 3)), 2, 0.5, np.zeros((5, 4, 3))


@ht.kernel
def short_time_spectrum(index, signal, window, hop, power):
    frame, k = index
    n = window.size
    piece = signal[frame * hop : frame * hop + n] * window
    coefficient = np.sum(piece * np.exp(-2j * np.pi * k * np.arange(n) / n))
    power[frame, k] = 10 * np.log10(abs(coefficient) ** 2 + np.finfo(float).eps)


@case(short_time_spectrum)
def _(rng):
    return (3, 5), rng.normal(size=48), np.hanning(24), 12, np.zeros((3, 5))


@ht.kernel
def edit_distance(i, words, lengths, query, out):
    word = words[i, : lengths[i]]
    previous = np.arange(len(query) + 1)
    current = np.zeros_like(previous)
    for row, letter in enumerate(word, 1):
        current[0] = row
        for j in range(1, len(query) + 1):
            change = previous[j - 1] + (letter != query[j - 1])
            current[j] = min(previous[j] + 1, current[j - 1] + 1, change)
        previous, current = current, previous
    out[i] = previous[-1]


@case(edit_distance)
def _(rng):
    words, query = rng.integers(0, 4, (6, 9), np.uint8), rng.integers(0, 4, 7, np.uint8)
    return 6, words, np.array([9, 0, 3, 7, 8, 1]), query, np.zeros(6, np.int32)


@ht.kernel
def page_rank(i, start, source, rank, degree, damping, new):
    neighbours = source[start[i] : start[i + 1]]
    new[i] = (1 - damping) / rank.size + damping * np.sum(rank[neighbours] / degree[neighbours])


@case(page_rank)
def _(rng):
    start, source = np.array([0, 2, 2, 5, 6, 10]), rng.integers(0, 5, 10)
    return 5, start, source, np.full(5, 0.2), rng.integers(1, 4, 5), 0.85, np.zeros(5)


@ht.kernel
def median_filter(index, image, radius, out):
    y, x = index
    window, count = np.empty((2 * radius + 1) ** 2, image.dtype), 0
    for row in range(max(y - radius, 0), min(y + radius + 1, image.shape[0])):
        for column in range(max(x - radius, 0), min(x + radius + 1, image.shape[1])):
            window[count] = image[row, column]
            count += 1
    window[:count].sort()
    out[y, x] = window[count // 2] / (1 + 1e15 * sys.float_info.epsilon)


@case(median_filter)
def _(rng):
    return (4, 5), rng.integers(0, 256, (4, 5), np.uint8), 1, np.zeros((4, 5))
