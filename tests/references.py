"""Slow, obvious versions of the kernels, in float64, straight from the formulas."""

import numpy as np
from scipy import ndimage, signal


def fast_length(length):
    while True:
        rest = length
        for prime in 2, 3, 5, 7:
            while rest % prime == 0:
                rest //= prime
        if rest == 1:
            return length
        length += 1


def padding(shape, border):
    extra = [fast_length(side + 2 * border) - side for side in shape]
    return [(total // 2, total - total // 2) for total in extra]


def log_gabor_bank(shape, scales=3, orientations=2, wavelength=3, spread=np.pi / 6, full=False):
    fy, fx = np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij")
    bank = []
    for scale in range(scales):
        with np.errstate(divide="ignore"):
            radial = np.log(np.hypot(fy, fx) * wavelength * 2**scale) / np.log(0.65)
        turns = [j for j in range(2 * orientations) if full or j % 2 == scale % 2]
        offsets = [np.arctan2(fy, fx) - np.pi * j / (2 * orientations) for j in turns]
        angular = np.angle(np.exp(1j * np.array(offsets))) / spread
        bank.append(np.exp(-(radial**2 + angular**2) / 2))
    return np.array(bank)


def log_gabor_responses(image, **design):
    """(scales, 2, orientations, h, w), for the image at unit contrast."""
    pad = padding(image.shape, 8)
    padded = np.pad(image / (np.ptp(image) or 1), pad, "symmetric")
    responses = np.fft.ifft2(np.fft.fft2(padded) * log_gabor_bank(padded.shape, **design))
    responses = responses[..., pad[0][0] : -pad[0][1], pad[1][0] : -pad[1][1]]
    return np.stack([responses.real, responses.imag], axis=1)


def _wave(scale, radius):
    k = np.pi / 2 / np.sqrt(2) ** scale
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    return k, y, x, (k / (2 * np.pi)) ** 2 * np.exp(-((k / (2 * np.pi)) ** 2) * (x * x + y * y) / 2)


def gabor_kernels(radius=80):
    kernels = []
    for scale in range(5):
        k, y, x, envelope = _wave(scale, radius)
        for angle in np.pi * np.arange(8) / 8:
            carrier = np.exp(1j * k * (x * np.cos(angle) + y * np.sin(angle)))
            kernels.append(envelope * (carrier - np.exp(-2 * np.pi**2)))
    return np.array(kernels)


def circular_kernels(radius=80):
    waves = (_wave(scale, radius) for scale in range(5))
    return np.array([envelope * np.exp(1j * k * np.hypot(x, y)) for k, y, x, envelope in waves])


def magnitudes(image, kernels):
    padded = np.pad(image.astype(float), kernels.shape[1] // 2, "symmetric")
    return np.abs([signal.fftconvolve(padded, kernel, "valid") for kernel in kernels])


def block_statistics(maps, block):
    rows, columns = maps.shape[1] // block, maps.shape[2] // block
    blocks = maps[:, : rows * block, : columns * block].reshape(-1, rows, block, columns, block)
    return np.concatenate([blocks.mean(axis=(2, 4)), blocks.std(axis=(2, 4))])


def spline(order, scale):
    taps = np.ones(1)
    for _ in range(order + 1):
        taps = np.convolve(taps, np.ones(scale) / scale)
    return taps if len(taps) % 2 else np.convolve(taps, [0.5, 0.5])


def gradient(image, order=3, scale=3, sigma=None):
    """The smoothed gradient as dx + i dy."""
    margin = 80
    padded = np.pad(image.astype(float), margin, "symmetric")
    if sigma is None:
        for axis in 0, 1:
            padded = ndimage.correlate1d(padded, spline(order, scale), axis)
        dy, dx = np.gradient(padded)
    else:
        radius = int(np.ceil(3 * sigma))
        smooth = ndimage.gaussian_filter(padded, sigma, radius=radius)
        dy, dx = (
            ndimage.gaussian_filter(smooth, sigma, o, radius=radius) for o in ((1, 0), (0, 1))
        )
    return (dx + 1j * dy)[margin:-margin, margin:-margin]


def resize(image, size):
    def weights(old, new):
        centres, width = (np.arange(new) + 0.5) * old / new, max(old / new, 1)
        edges = np.r_[-np.inf, np.arange(1, old), np.inf]
        return (
            np.diff(edges.clip(centres[:, None] - width / 2, centres[:, None] + width / 2)) / width
        )

    return weights(image.shape[0], size[0]) @ image @ weights(image.shape[1], size[1]).T


def _cells(values):
    return values.reshape(6, len(values) // 6, 10, -1).mean(axis=(1, 3))


def _probe_noise():
    bits = np.arange(1, 96 * 80 + 16 * 48 + 1, dtype=np.uint32)
    for _ in range(3):
        bits = (bits ^ bits >> 16) * np.uint32(0x9E3779B1)
    noise = (bits.view(np.uint8).reshape(-1, 4).sum(axis=1) - 510.0) / 147.8
    fields = [noise[48 * n :][: 96 * 80] for n in range(16)]
    return np.reshape(fields, (8, 2, 96, 80)).swapaxes(0, 1)


def elastic_encoding(crop):
    """A crop's template samples, its four traits, and its codes as a probe."""

    def blur(image):
        return ndimage.correlate(image, np.outer([1, 2, 1], [1, 2, 1]) / 16)

    def codes(responses):
        return np.tensordot(1 << np.arange(16), responses.reshape(16, 96, 80) > 1e-6, 1).astype(
            np.uint16
        )

    image = np.log(crop / crop.mean() + 1 / 32)
    detail = image - blur(image)
    strength = blur(np.abs(detail))
    even = detail / (strength + 2 * strength.mean())
    responses = log_gabor_responses(even, scales=2, orientations=4, wavelength=4.5, spread=0.4)
    responses = responses.swapaxes(0, 1).reshape(2, 8, 96, 80)
    squares = np.square(responses).sum(axis=0)
    levels = np.sqrt(squares.mean(axis=(1, 2), keepdims=True))
    samples = codes(responses)[::2, ::2]
    fit, strain, _ = elastic_alignment(mirrored_codes(samples.repeat(2, 0).repeat(2, 1)), samples)
    padded = np.pad(samples, (0, 1), "reflect")
    changes = sum(np.bitwise_count(samples ^ next_) for next_ in (padded[1:, :-1], padded[:-1, 1:]))
    energy = np.mean([np.sqrt(_cells(each)) for each in squares / levels**2], axis=0)
    traits = [fit - 0.05 * strain, 1 - _cells(changes) / 16, energy, np.sqrt(_cells(detail**2))]
    return samples, np.clip(traits, 0, None), codes(responses + 0.05 * levels * _probe_noise())


def mirrored_codes(codes):
    """The angles are 0, 45, 90 and 135 degrees at the fine scale, and 22.5 more at the coarse."""
    sources = [0, 3, 2, 1, 7, 6, 5, 4]
    bits = [codes[:, ::-1] >> (part + source) & 1 for part in (0, 8) for source in sources]
    bits[8] ^= 1
    return sum(bit << n for n, bit in enumerate(bits))


def elastic_alignment(probe_codes, samples):
    """Each cell's fit, strain and shift."""
    padded = np.pad(probe_codes, 15, "edge")
    shifts = [(dy, dx) for dy in range(-10, 11) for dx in range(-15, 16)]
    shifts = np.array(sorted(shifts, key=lambda shift: (shift[0] // 2, shift[1])))
    costs = []
    for dy, dx in shifts:
        moved = padded[15 + dy :, 15 + dx :][:96:2, :80:2]
        costs.append(
            32 * _cells(np.bitwise_count(moved ^ samples)) + round(0.512 * np.hypot(dy, dx))
        )
    bits, best = np.min(costs, axis=0).clip(max=255), shifts[np.argmin(costs, axis=0)]
    best[bits == 255] = 0
    strain = np.zeros((6, 10))
    for y, x in np.ndindex(6, 10):
        near = [(y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)]
        gaps = [np.hypot(*(best[y, x] - best[n])) for n in near if 0 <= n[0] < 6 and 0 <= n[1] < 10]
        strain[y, x] = np.minimum(gaps, 3).mean()
    return 1 - bits / 256, strain, best


def elastic_match(probe, enrolled, mirrored):
    """The score, and each cell's evidence and shift, as docs/methods/elastic.md has them."""
    (_, ours, codes), (samples, theirs, _) = elastic_encoding(probe), elastic_encoding(enrolled)
    ours, codes = (ours[..., ::-1], mirrored_codes(codes)) if mirrored else (ours, codes)
    fit, strain, shifts = elastic_alignment(codes, samples)
    fit = np.minimum(fit, 0.4 + 0.15 * (fit - 0.4))
    evidence = 0.445 + fit - (0.35 - 0.69 * fit) * strain
    evidence -= np.tensordot([0.59, 0.89, -0.18, 1.03], np.minimum(ours, theirs), 1)
    evidence -= np.tensordot([-0.08, 0.05, 0.3, -0.34], [*ours[:3], ours[3].clip(max=0.15)], 1)
    score = np.log(np.exp(7 * evidence).mean()) / 7
    return (
        (score, evidence[:, ::-1], shifts[:, ::-1] * [1, -1])
        if mirrored
        else (score, evidence, shifts)
    )
