"""Builds models of timm and torchvision, gives them the same weights, and runs them both ways."""

import functools
import math
import zlib

import numpy
import timm
import torch
import torchvision

import detection_reference

NOISE = numpy.random.default_rng(0).standard_normal(1 << 20, numpy.float32)


def noise(name, shape):
    """Normal numbers that depend on the name alone, and cost only a copy."""
    start, count = zlib.crc32(name.encode()) % 4096, math.prod(shape)
    return numpy.resize(NOISE[start : start + count], count).reshape(tuple(shape))


def fill(model):
    """Replaces the initial weights, whose zeros would hide whole branches from the comparison."""
    for name, parameter in model.named_parameters():
        values = torch.from_numpy(noise(name, parameter.shape))
        if parameter.dim() > 1:
            values /= math.sqrt(parameter[0].numel())
        else:
            values = values / 10 + name.endswith("weight")
        parameter.data.copy_(values)
    return model


def fingerprints(named_tensors):
    """Each tensor's length, and its projection on noise, which moves as far as the tensor does."""
    found = {}
    for name, tensor in named_tensors:
        if tensor is not None:
            values = tensor.detach().numpy().ravel().astype(numpy.float64)
            weighted = values * noise(name, values.shape)
            found[name] = numpy.array([math.sqrt((values * values).sum()), weighted.sum()])
    return found


def leaves(value):
    if isinstance(value, dict | list | tuple):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in leaves(item)]
    return [] if value is None else [value]


def both_ways(model, *inputs):
    torch.manual_seed(1)
    outputs = leaves(model(*inputs))
    weights = [torch.from_numpy(noise("loss", out.shape)) for out in outputs]
    sum((out * weight).sum() for out, weight in zip(outputs, weights, strict=True)).backward()
    return {
        "outputs": dict(enumerate(outputs)),
        "gradients": fingerprints((name, each.grad) for name, each in model.named_parameters()),
        "buffers": fingerprints(model.named_buffers()),
    }


@torchvision.models._api.register_model()
def small_mvit():
    """The sizes that torchvision lists take only clips of 16 full frames."""
    block = torchvision.models.video.mvit.MSBlockConfig
    blocks = [
        block(heads, 16, 16 * heads, [3, 3, 3], [3, 3, 3], [1, heads, heads], [1, 2, 2])
        for heads in (1, 2)
    ]
    return torchvision.models.video.MViT((32, 32), 4, blocks, True, False, True, True)


def run(library, name, shape, options, training=False, dtype="float32"):
    torch.manual_seed(0)
    build = timm.create_model if library == "timm" else torchvision.models.get_model
    model = fill(build(name, **options)).train(training).to(getattr(torch, dtype))
    images = torch.from_numpy(noise("images", shape)).to(getattr(torch, dtype))
    return both_ways(model, *([images, images.flip(-1)] if "raft" in name else [images]))


def timm_families(names):
    return [each for each in timm.list_modules() if not set(timm.list_models(module=each)) & names]


def use_reference_ops():
    """PyTorch's CPU build cannot load torchvision's kernels, so it gets the plain ones."""
    if torch.__name__ == "torch" and not torchvision.extension._has_ops():

        def roi_align(input, rois, output_size, spatial_scale=1, sampling_ratio=-1, aligned=False):
            options = spatial_scale, output_size, sampling_ratio, aligned
            return detection_reference.roi_align(torch, input, rois, *options)

        ops = torchvision.ops
        ops.nms = ops.boxes.nms = functools.partial(detection_reference.nms, torch)
        ops.roi_align = ops.poolers.roi_align = roi_align
        torchvision.models.detection.roi_heads.roi_align = roi_align


def detect(name, options):
    """A training step, and then detections. Ranking boxes amplifies rounding, hence float64."""
    use_reference_ops()
    model = torchvision.models.get_model(name, weights_backbone=None, num_classes=3, **options)
    model = fill(model).double()
    images = [torch.from_numpy(noise("images", (3, 64, width))).double() for width in (64, 48)]
    boxes = torch.tensor([[4, 6, 30, 40], [20, 10, 45, 60]], dtype=torch.float64)
    target = {
        "boxes": boxes,
        "labels": torch.tensor([1, 2]),
        "masks": torch.from_numpy(noise("masks", (2, 64, 64)) > 0).byte(),
        "keypoints": torch.tensor([[[12.0, 20, 1]], [[30, 41, 1]]]).repeat(1, 17, 1),
    }
    found = both_ways(model, images, [target, target])
    with torch.no_grad():
        found["detections"] = dict(enumerate(leaves(model.eval()(images))))
    assert len(found["detections"][0]) > 0, "nothing was detected"
    return found


def box_operations():
    use_reference_ops()
    ops = torchvision.ops
    torch.manual_seed(0)
    boxes = ops.box_convert(torch.rand(1200, 4) * 40 + 1, "xywh", "xyxy")
    scores, labels, few = torch.rand(1200), torch.randint(4, (1200,)), boxes[:5]
    image = torch.rand(2, 3, 12, 12, requires_grad=True)
    regions = torch.cat([labels[:5, None] % 2, few], 1)
    aligned = ops.roi_align(image, regions, (3, 2), 0.2, 2, True)
    with torch.autocast("cpu"):
        under_autocast = ops.nms(boxes, scores, 0.3)
    return [
        [ops.nms(boxes, scores, 0.5), under_autocast],
        [ops.batched_nms(boxes[:n], scores[:n], labels[:n], 0.4) for n in (0, 100, 1200)],
        [aligned, torch.autograd.grad(aligned.square().sum(), image)],
        [ops.box_iou(few, few), ops.generalized_box_iou(few, few), ops.complete_box_iou(few, few)],
        [ops.distance_box_iou_loss(few, boxes[5:10]), ops.remove_small_boxes(few, 10)],
        [ops.clip_boxes_to_image(few, (30, 30)), ops.masks_to_boxes(image[0] > 0.97)],
        [ops.sigmoid_focal_loss(scores, labels % 2.0), ops.stochastic_depth(image, 0.5, "row")],
        ops.drop_block2d(image, 0.3, 3),
    ]
