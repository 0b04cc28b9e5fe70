"""torchvision's transforms, files, datasets and drawing, on pictures made here."""

import copy
import io
import pickle
import random
import struct
import warnings
from pathlib import Path

import numpy
import torch
import torchvision
from PIL import Image
from torchvision import datasets, transforms, tv_tensors, utils
from torchvision.transforms import v2

SIZE = (20, 26)


def pixels(*shape, seed=0):
    return numpy.random.default_rng(seed).integers(10, 240, shape, numpy.uint8)


def described(value):
    """A result with the name of its class, and the attributes that a tv_tensor carries."""
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [described(item) for item in value]
    if isinstance(value, Image.Image):
        return [value.mode, numpy.array(value)]
    if isinstance(value, torch.Tensor):
        return [type(value).__name__, repr(vars(value)), value.as_subclass(torch.Tensor)]
    return value


def inputs(version):
    image = torch.from_numpy(pixels(3, *SIZE))
    found = {
        "PIL": Image.fromarray(pixels(*SIZE, 3)),
        "uint8": image,
        "float": image / 255,
        "batch": torch.from_numpy(pixels(2, *SIZE, 3)).permute(0, 3, 1, 2) / 255,
    }
    if version == "v2":
        boxes = [[2.0, 3, 15, 17], [9, 1, 24, 12], [5, 5, 5, 5]]
        found["sample"] = {
            "image": tv_tensors.Image(image),
            "boxes": tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=SIZE),
            "mask": tv_tensors.Mask(pixels(3, *SIZE) % 3),
            "points": tv_tensors.KeyPoints([[3.0, 4], [20, 11], [30, 2]], canvas_size=SIZE),
            "labels": torch.arange(3),
        }
        found["rotated"] = {
            "video": tv_tensors.Video(torch.from_numpy(pixels(3, 3, *SIZE)) / 255),
            "boxes": tv_tensors.BoundingBoxes(
                [[12.0, 10, 8, 5, 30], [20, 6, 9, 9, -70]], format="CXCYWHR", canvas_size=SIZE
            ),
        }
    return found


def transform(version, expression, seeds):
    """What the transform makes of each kind of input, or the class of the error if it refuses."""
    module = v2 if version == "v2" else transforms
    names = {**vars(module), **transforms.InterpolationMode.__members__, "torch": torch}
    found = {}
    with warnings.catch_warnings(action="ignore"):
        function = eval(expression, names)
        for seed in range(seeds):
            for kind, value in inputs(version).items():
                torch.manual_seed(seed)
                random.seed(seed)
                try:
                    found[f"{kind} {seed}"] = described(function(value))
                except Exception as error:
                    found[f"{kind} {seed}"] = type(error).__name__
    return found


def transform_names(version):
    members = vars(v2 if version == "v2" else transforms).items()
    return [name for name, each in members if isinstance(each, type) and "__call__" in dir(each)]


def tv_tensor_behaviour():
    sample = inputs("v2")["sample"]
    image, boxes = sample["image"], sample["boxes"]
    leaf = tv_tensors.Image(torch.ones(1, 2, 2), requires_grad=True)
    (leaf * 3).sum().backward()
    with tv_tensors.set_return_type("TVTensor"):
        kept = [image + 1, boxes[:1] * 2, boxes.chunk(2), image.float().mean(0)]
    return described(
        [
            [image + 1, image[0], image.clone(), image.to(torch.float32), image.float()],
            [boxes.detach(), boxes.clone().add_(1), torch.stack([boxes, boxes]), kept, leaf.grad],
            [tv_tensors.wrap(boxes * 2, like=boxes), copy.deepcopy(boxes)],
            [pickle.loads(pickle.dumps(boxes)), repr(boxes), repr(sample["points"]), repr(leaf)],
            torch.utils.data.default_collate([image, image]),
        ]
    )


def write_datasets(folder):
    folder = Path(folder)
    for index in range(6):
        path = folder / "photos" / f"kind{index % 2}" / f"{index}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels(12 + index, 14, 3, seed=index)).save(path)
    (raw := folder / "MNIST" / "raw").mkdir(parents=True)
    for part in ("train", "t10k"):
        images = struct.pack(">4i", 0x803, 6, 28, 28) + pixels(6, 28, 28).tobytes()
        (raw / f"{part}-images-idx3-ubyte").write_bytes(images)
        (raw / f"{part}-labels-idx1-ubyte").write_bytes(struct.pack(">2i6B", 0x801, 6, *range(6)))
    (batches := folder / datasets.CIFAR10.base_folder).mkdir()
    (batches / "batch").write_bytes(pickle.dumps({"data": pixels(6, 3072), "labels": [*range(6)]}))
    (batches / "batches.meta").write_bytes(pickle.dumps({"label_names": list("abcdef")}))


class SmallCIFAR(datasets.CIFAR10):
    train_list, test_list = (("batch", None),), ()
    meta = datasets.CIFAR10.meta | {"md5": None}


def load_dataset(name, folder, workers):
    steps = [v2.ToImage(), v2.RandomCrop(10, padding=1), v2.RandomHorizontalFlip()]
    steps = v2.Compose([*steps, v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5], [0.2])])
    dataset = {
        "ImageFolder": lambda: datasets.ImageFolder(f"{folder}/photos", steps),
        "FakeData": lambda: datasets.FakeData(6, (3, 12, 12), transform=transforms.ToTensor()),
        "MNIST": lambda: datasets.MNIST(folder, transform=steps),
        "CIFAR10": lambda: SmallCIFAR(folder, transform=steps),
    }[name]()
    torch.manual_seed(0)
    return described(list(torch.utils.data.DataLoader(dataset, 4, True, num_workers=workers)))


def mix_batches():
    images, labels = torch.from_numpy(pixels(4, 3, 8, 8)) / 255, torch.arange(4)
    torch.manual_seed(0)
    return [mix(num_classes=4)(images, labels) for mix in (v2.MixUp, v2.CutMix)]


def draw():
    batch, sample = torch.from_numpy(pixels(5, 3, 6, 7)) / 255, inputs("v2")["sample"]
    image, file = sample["image"], io.BytesIO()
    utils.save_image(batch, file, format="png", nrow=2, normalize=True)
    return described(
        [
            utils.make_grid(batch, nrow=3, normalize=True, scale_each=True, pad_value=0.5),
            utils.make_grid(list(batch[:, :1])),
            Image.open(file),
            utils.draw_bounding_boxes(image, sample["boxes"], ["a", "b", "c"], fill=True),
            utils.draw_segmentation_masks(image, sample["mask"] > 1),
            utils.draw_keypoints(
                image, sample["points"][None], connectivity=[(0, 1)], colors="red"
            ),
            utils.flow_to_image(batch[:, :2] - 0.5),
        ]
    )


def decode(contents, *options):
    data = torch.from_numpy(numpy.frombuffer(contents, numpy.uint8).copy())
    return torchvision.io.decode_image(data, *options)


def write_and_read(array, path):
    write = torchvision.io.write_png if path.endswith("png") else torchvision.io.write_jpeg
    write(torch.from_numpy(array), path)
    return torchvision.io.read_image(path)
