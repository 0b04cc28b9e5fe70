"""torchvision's transforms, tv_tensors, datasets, drawing and image files."""

import io

import numpy
import pytest
from PIL import Image

from libraries.workers import assert_agree

SHARED = """
AugMix()
AutoAugment()
CenterCrop(23)
ColorJitter(0.4, 0.4, 0.4, 0.2)
Compose([Resize(12), RandomCrop(9)])
ConvertImageDtype(torch.float64)
ConvertImageDtype(torch.int16)
ElasticTransform(20.0, 2.0)
FiveCrop(8)
GaussianBlur(5)
Grayscale(3)
Lambda(lambda value: value)
LinearTransformation(torch.eye(1560).roll(1, 0), torch.ones(1560))
Normalize([0.5, 0.4, 0.3], [0.2, 0.3, 0.4])
PILToTensor()
Pad([1, 2, 3, 4], fill=1)
Pad(3, padding_mode="edge")
Pad(3, padding_mode="reflect")
Pad(3, padding_mode="symmetric")
RandAugment()
RandAugment(1, interpolation=BILINEAR)
RandomAdjustSharpness(2, 1)
RandomAffine(30, (0.1, 0.2), (0.8, 1.2), 10)
RandomAffine(30, shear=10, interpolation=BILINEAR, fill=1)
RandomApply([Pad(1)])
RandomAutocontrast(1)
RandomChoice([Pad(1), Pad(2)])
RandomCrop(24, pad_if_needed=True)
RandomEqualize(1)
RandomErasing(1, value="random")
RandomGrayscale(0.7)
RandomHorizontalFlip()
RandomInvert(1)
RandomOrder([Pad(1), CenterCrop(9)])
RandomPerspective(0.5, 1)
RandomPosterize(3, 1)
RandomResizedCrop(16)
RandomRotation(60, expand=True)
RandomSolarize(0.5, 1)
RandomVerticalFlip()
Resize(11)
Resize((31, 17), BICUBIC)
Resize(13, antialias=False)
Resize(33, BICUBIC, antialias=False)
Resize(15, NEAREST)
Resize(15, NEAREST_EXACT)
TenCrop(8)
ToPILImage()
ToTensor()
TrivialAugmentWide()
""".strip().splitlines()
ONLY_V2 = """
ClampBoundingBoxes()
ClampKeyPoints()
ConvertBoundingBoxFormat("CXCYWH")
ConvertBoundingBoxFormat("XYXYXYXY")
GaussianNoise()
Identity()
RGB()
RandomChannelPermutation()
RandomIoUCrop()
RandomPhotometricDistort()
RandomResize(10, 30)
RandomShortestSize([12, 16])
RandomZoomOut(p=1)
Resize(14, LANCZOS)
SanitizeBoundingBoxes()
SanitizeKeyPoints()
ScaleJitter((16, 16))
SetClampingMode("hard")
ToDtype(torch.float32, scale=True)
ToDtype(torch.uint8, scale=True)
ToImage()
ToPureTensor()
UniformTemporalSubsample(2)
""".strip().splitlines()
TRANSFORMS = {"v1": SHARED, "v2": SHARED + ONLY_V2}


def pixels(*shape):
    return numpy.random.default_rng(0).integers(0, 256, shape, numpy.uint8)


def assert_same_pictures(ours, theirs, where="result"):
    """A byte that was rounded from a float may fall on the other side, but only rarely."""
    if isinstance(theirs, dict | list):
        assert (type(ours), len(ours)) == (type(theirs), len(theirs)), f"{where}: {ours}"
        for key in theirs if isinstance(theirs, dict) else range(len(theirs)):
            assert_same_pictures(ours[key], theirs[key], f"{where}[{key!r}]")
    elif isinstance(theirs, numpy.ndarray) and theirs.dtype == numpy.uint8:
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), where
        errors = numpy.abs(ours.astype(int) - theirs)
        assert errors.max(initial=0) <= 1, where
        assert errors.sum() <= 0.005 * errors.size, where
    else:
        is_array = isinstance(theirs, numpy.ndarray)
        assert_agree(ours, theirs, 1e-5 * (abs(theirs).max(initial=1) if is_array else 1), where)


@pytest.mark.parametrize(
    ("version", "expression"), [(key, each) for key in TRANSFORMS for each in TRANSFORMS[key]]
)
def test_transform(both, version, expression):
    seeds = 8 if "Aug" in expression else 2  # those draw a few of many operations
    ours, theirs = both("image_transforms.transform", version, expression, seeds)
    assert not all(isinstance(each, str) for each in theirs.values()), "every input was refused"
    assert_same_pictures(ours, theirs)


@pytest.mark.parametrize("version", TRANSFORMS)
def test_no_transform_is_left_out(both, version):
    tested = {each.partition("(")[0] for each in TRANSFORMS[version]}
    elsewhere = {"Transform", "CutMix", "MixUp", "JPEG"}
    assert set(both.ours("image_transforms.transform_names", version)) - elsewhere == tested


@pytest.mark.parametrize("program", ["tv_tensor_behaviour", "mix_batches", "draw"])
def test_program(both, program):
    assert_same_pictures(*both(f"image_transforms.{program}"))


@pytest.mark.parametrize("workers", [0, 2])
def test_datasets(both, tmp_path, workers):
    both.ours("image_transforms.write_datasets", str(tmp_path))
    for name in ("ImageFolder", "FakeData", "MNIST", "CIFAR10"):
        assert_same_pictures(*both("image_transforms.load_dataset", name, str(tmp_path), workers))


# PyTorch's CPU build cannot load torchvision's codecs, so these compare with what was encoded.
def encoded(array, format, **options):
    file = io.BytesIO()
    Image.fromarray(array).save(file, format, **options)
    return file.getvalue()


def test_decoding(both):
    colour, grey, deep = pixels(5, 7, 4), pixels(5, 7), pixels(5, 7).astype(numpy.uint16) * 257
    turned = Image.Exif()
    turned[0x0112] = 6
    for contents, options, expected in [
        (encoded(colour, "PNG"), [], colour),
        (encoded(colour, "PNG"), ["RGB"], colour[..., :3]),
        (encoded(colour[..., :3], "WEBP", lossless=True), [], colour[..., :3]),
        (encoded(grey, "PNG"), ["RGB"], numpy.dstack([grey] * 3)),
        (encoded(grey, "GIF"), [], numpy.dstack([grey] * 3)),
        (encoded(deep, "PNG"), [], deep[..., None]),
        (encoded(grey, "PNG", exif=turned), ["GRAY", True], numpy.rot90(grey, -1)[..., None]),
    ]:
        decoded = both.ours("image_transforms.decode", contents, *options)
        assert_agree(decoded, expected.transpose(2, 0, 1), 0)


@pytest.mark.parametrize("contents", [b"", b"<html>", encoded(pixels(30, 30), "PNG")[:200]])
def test_a_bad_image_is_an_error(both, contents):
    with pytest.raises(AssertionError, match="RuntimeError: cannot decode"):
        both.ours("image_transforms.decode", contents)


def test_writing(both, tmp_path):
    image = pixels(3, 9, 8)
    assert_agree(both.ours("image_transforms.write_and_read", image, f"{tmp_path}/a.png"), image, 0)
    lossy = numpy.array(Image.open(io.BytesIO(encoded(image.transpose(1, 2, 0), "JPEG"))))
    found = both.ours("image_transforms.write_and_read", image, f"{tmp_path}/a.jpg")
    assert_agree(found, lossy.transpose(2, 0, 1), 0)
