"""Non-maximum suppression and region alignment, straight from their definitions.

PyTorch has neither, and its CPU build cannot load torchvision's, so these are the oracle.
"""

import math

import numpy as np


def nms(torch, boxes, scores, threshold):
    corners = boxes.detach().double().numpy()
    areas = (corners[:, 2:] - corners[:, :2]).prod(1)
    kept = []
    for index in scores.argsort(descending=True, stable=True).tolist():
        low = np.maximum(corners[kept, :2], corners[index, :2])
        high = np.minimum(corners[kept, 2:], corners[index, 2:])
        shared = (high - low).clip(0).prod(1)
        with np.errstate(invalid="ignore"):
            if not (shared / (areas[kept] + areas[index] - shared) > threshold).any():
                kept.append(index)
    return torch.tensor(kept, dtype=torch.int64)


def sample(torch, image, dim, positions):
    """Linear interpolation along `dim`, and zero for a position over a pixel beyond the edge."""
    size = image.size(dim)
    inside = (positions >= -1) & (positions <= size)
    positions = positions.clamp(0, size - 1)
    below, above = (image.index_select(dim, at.long()) for at in (positions, positions.ceil()))
    shape = (-1, 1) if dim == 1 else (-1,)
    return torch.lerp(below, above, positions.frac().view(shape)) * inside.view(shape)


def roi_align(torch, images, regions, scale, output_size, ratio, aligned):
    pooled = [images.new_zeros(0, images.size(1), *output_size, dtype=torch.float64)]
    for index, *box in regions.tolist():
        left, top, right, bottom = (value * scale - 0.5 * aligned for value in box)
        image = images[int(index)].double()
        for dim, start, end in (1, top, bottom), (2, left, right):
            bins, length = output_size[dim - 1], end - start if aligned else max(end - start, 1)
            count = ratio if ratio > 0 else max(math.ceil(length / bins), 0)
            steps = (torch.arange(bins * count, dtype=torch.float64) + 0.5) / (bins * count)
            samples = sample(torch, image, dim, start + steps * length)
            image = samples.unflatten(dim, (bins, count)).sum(dim + 1) / max(count, 1)
        pooled.append(image[None])
    return torch.cat(pooled).to(images.dtype)
