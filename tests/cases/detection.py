"""Non-maximum suppression and region alignment, against their plain definitions."""

import detection_reference as reference
from oracle import FLOATS, Case, T


def nms(torch, corners, sides, scores, threshold):
    boxes = torch.cat([corners, corners + sides], 1)
    if hasattr(torch._C, "_nms"):
        return torch._C._nms(boxes.t().contiguous().t(), scores, threshold)
    return reference.nms(torch, boxes, scores, threshold)


def roi_align(torch, images, regions, *options):
    regions = torch.tensor(regions, dtype=images.dtype, device=images.device).view(-1, 5)
    if hasattr(torch._C, "_roi_align"):
        return torch._C._roi_align(images, regions, *options)
    return reference.roi_align(torch, images, regions, *options)


def boxes(count):
    return T(count, 2, low=0, high=30), T(count, 2, low=0, high=9), T(count)


HALF_OVERLAP = (
    T(values=[[0, 0], [0, 0], [5, 5], [5, 5]]),
    T(values=[[2, 2], [2, 1], [0, 0], [0, 0]]),
)
# Inside, across each edge, outside, smaller than a pixel, empty, and with its corners swapped.
REGIONS = [
    [0, 1.25, 0.5, 7.5, 5.75],
    [1, -3.25, -2.5, 14.5, 12.25],
    [1, 30, 30, 40, 40],
    [0, 2.25, 3.25, 2.5, 3.75],
    [1, 4, 4, 4, 4],
    [0, 6.5, 5.25, 1.25, 2],
]
ALIGN = {"name": "roi_align", "node": False, "terms": 30}  # the definition is many ops

CASES = [
    *(Case(nms, *boxes(300), threshold, order=0, meta=False) for threshold in (0.0, 0.3, 0.7)),
    *(Case(nms, *boxes(count), 0.2, dtypes=FLOATS, order=0, meta=False) for count in (0, 1, 40)),
    # An overlap of exactly the threshold survives, as do boxes with no area. Ties keep their order.
    *(
        Case(nms, *HALF_OVERLAP, T(values=[1, 1, 2, 2]), threshold, order=0, meta=False)
        for threshold in (0.5, 0.5 - 1e-12)
    ),
    *(
        Case(roi_align, T(2, 3, 7, 9), REGIONS, scale, (3, 2), ratio, aligned, order=2, **ALIGN)
        for scale, ratio in [(1.0, -1), (0.5, 2), (1.0, 3)]
        for aligned in (False, True)
    ),
    Case(roi_align, T(2, 150, 4, 5), REGIONS, 0.5, (2, 2), 0, True, dtypes=FLOATS, **ALIGN),
    Case(roi_align, T(2, 3, 20, 21), REGIONS[:2], 1.0, (2, 2), 2, False, **ALIGN),
    Case(roi_align, T(2, 3, 1, 1), REGIONS, 1.0, (1, 4), 2, False, **ALIGN),
    Case(roi_align, T(2, 3, 4, 4), [], 1.0, (2, 2), 2, False, order=0, **ALIGN),
]
