"""save and load, with PyTorch as the writer, as the reader, and as neither."""

import argparse
import collections
import gc
import gzip
import io
import mmap
import os
import pickle
import struct
import sys
import tarfile
import types
import weakref
import zipfile

import numpy
import pytest
import torch

import glasstorch
from both import assert_alike, error_of, same_as_pytorch

DIRECTIONS = {
    "from PyTorch": (torch, glasstorch),
    "to PyTorch": (glasstorch, torch),
    "within": (glasstorch, glasstorch),
}
each_direction = pytest.mark.parametrize(("writer", "reader"), DIRECTIONS.values(), ids=DIRECTIONS)
each_format = pytest.mark.parametrize("is_zip", [True, False], ids=["zip", "old"])
DTYPES = [
    "bool",
    "uint8",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]


def saved(library, value, is_zip=True, **options):
    stream = io.BytesIO()
    library.save(value, stream, _use_new_zipfile_serialization=is_zip, **options)
    stream.seek(0)
    return stream


def described(value):
    """All that a checkpoint keeps of a value, in terms that the two libraries share."""
    if hasattr(value, "requires_grad"):
        layout = (tuple(value.shape), value.stride(), value.storage_offset(), value.requires_grad)
        elements = None if value.is_meta else value.tolist()
        return type(value).__name__, str(value.dtype), layout, elements, described(vars(value))
    if isinstance(value, dict):
        items = [(key, described(item)) for key, item in value.items()]
        return type(value), items, getattr(value, "_metadata", None)
    if isinstance(value, list | tuple):
        return type(value).__name__, [described(item) for item in value]
    return repr(value)


def sample(torch):
    base = torch.arange(24.0).view(2, 3, 4)
    marked, tagged = torch.ones(2), torch.nn.Parameter(torch.ones(2), requires_grad=False)
    marked.note, tagged.note = {"a": 1}, torch.zeros(1)
    return {
        "dtypes": [torch.arange(5).to(getattr(torch, name)) for name in DTYPES],
        "views": [base, base.permute(2, 0, 1), base[1, ::2, 1:], base[0, 0].expand(3, 4)],
        "small": [torch.tensor(2.5), torch.empty(0, 3), base[:0], torch.empty(2, device="meta")],
        "learned": [torch.nn.Parameter(base[0]), torch.ones(2, requires_grad=True) * 2],
        "attributes": [marked, tagged],
        "state": torch.nn.Sequential(torch.nn.BatchNorm1d(2)).state_dict(),
        "constants": [torch.int16, torch.Size([2]), torch.device("cuda", 1), torch.strided],
        "plain": [None, 2**70, 1j, "é\n", b"\0\xff", bytearray(b"a"), {(1, 2)}, {(1, "a"): 2.5}],
        "counter": collections.Counter("aab"),
    }


@each_direction
@each_format
def test_values_keep_their_layout_and_sharing(writer, reader, is_zip):
    loaded = reader.load(saved(writer, sample(writer), is_zip), weights_only=True)
    assert described(loaded) == described(sample(torch))
    loaded["views"][0].zero_()
    assert not any(view.any() for view in [*loaded["views"], loaded["learned"][0]])


@each_direction
@each_format
@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_pickle_protocols(writer, reader, is_zip, protocol):
    stream = saved(writer, sample(writer), is_zip, pickle_protocol=protocol)
    loaded = reader.load(stream, weights_only=reader is glasstorch)
    assert described(loaded) == described(sample(torch))


def test_a_name_at_the_end_of_a_frame():
    for length in range(65480, 65540):
        value = ["x" * length, glasstorch.float32, glasstorch.int8]
        assert glasstorch.load(saved(glasstorch, value, pickle_protocol=4)) == value


@each_direction
def test_dtypes_without_a_storage_class(writer, reader):
    names = ["uint16", "uint32", "uint64"]
    values = [writer.tensor([1, 60000], dtype=getattr(writer, name)) for name in names]
    assert described(reader.load(saved(writer, values))) == described(values)


@pytest.mark.parametrize("reader", [torch, glasstorch])
def test_one_storage_under_two_dtypes(reader):
    numbers = glasstorch.ones(2)
    floats, integers = reader.load(saved(glasstorch, [numbers, numbers.view(glasstorch.int32)]))
    floats[0] = 0
    assert integers.tolist() == [0, 0x3F800000]


@each_direction
def test_bare_storages(writer, reader):
    tensor = writer.tensor([1, 2], dtype=writer.int16)
    values = [tensor.storage(), tensor.clone().untyped_storage()]
    assert [each.tolist() for each in reader.load(saved(writer, values))] == [[1, 2], [1, 0, 2, 0]]


def test_pending_conjugation_is_carried_out():
    numbers = torch.tensor([1 + 2j, 3 - 4j])
    loaded = glasstorch.load(saved(torch, [numbers.conj(), numbers.clone().conj().imag]))
    assert [each.tolist() for each in loaded] == [[1 - 2j, 3 + 4j], [-2, 4]]
    with pytest.raises(NotImplementedError, match="conjugate"):
        glasstorch.load(saved(torch, numbers.conj(), is_zip=False))


@each_direction
def test_subclasses(writer, reader, monkeypatch):
    def define(library):
        cls = type("Tagged", (library.Tensor,), {"__module__": __name__})
        monkeypatch.setattr(sys.modules[__name__], "Tagged", cls, raising=False)
        return cls

    value = writer.arange(3).as_subclass(define(writer))
    value.tag = "a"
    stream = saved(writer, value)
    with reader.serialization.safe_globals([define(reader)]):
        assert described(reader.load(stream)) == described(value)


@each_direction
def test_other_objects_of_the_library(writer, reader):
    generator = writer.Generator().manual_seed(3)
    functions = [writer.relu, writer.nn.functional.gelu, writer.nn.functional.relu]
    functions += [writer.special.erfcx, writer.Tensor.neg, writer.atleast_2d]
    values = generator, functions, writer.arange(3).max(0), writer.__version__
    twin, loaded, largest, version = reader.load(saved(writer, values), weights_only=False)
    assert reader.rand(2, generator=twin).tolist() == writer.rand(2, generator=generator).tolist()
    for ours, theirs in zip(loaded, functions, strict=True):
        assert ours(reader.ones(1)).item() == pytest.approx(theirs(writer.ones(1)).item())
    assert (largest.indices.item(), version >= "2.8") == (2, True)


@each_format
@pytest.mark.parametrize("protocol", [2, 5])
def test_numpy_values_and_namespaces_load_safely(is_zip, protocol):
    grid = numpy.arange(24).reshape(2, 3, 4)
    arrays = [grid, grid.T, grid.transpose(1, 0, 2), grid[:, ::2], grid.astype(">f4"), grid[:0]]
    arrays += [numpy.array(1j), numpy.array([True]), numpy.array(["cat", "é"])]
    arrays += [numpy.float32(1.5), numpy.int64(3), numpy.bool_(True), numpy.str_("a")]
    options = argparse.Namespace(rate=0.1, nested=argparse.Namespace(best=numpy.float64(2)))
    stream = saved(torch, (arrays, options), is_zip, pickle_protocol=protocol)
    loaded, loaded_options = glasstorch.load(stream)
    assert list(map(repr, loaded)) == list(map(repr, pickle.loads(pickle.dumps(arrays, protocol))))
    assert loaded_options == options


def test_records_are_aligned_and_files_reproducible():
    stream = saved(glasstorch, sample(glasstorch))
    data, archive = stream.getvalue(), zipfile.ZipFile(stream)
    assert archive.testzip() is None
    for entry in archive.infolist():
        lengths = struct.unpack_from("<2H", data, entry.header_offset + 26)
        assert (entry.header_offset + 30 + sum(lengths)) % 64 == 0
    assert b"glasstorch" not in data
    assert data == saved(glasstorch, sample(glasstorch)).getvalue()


def test_checksums_are_those_of_zlib():
    sizes = [*range(20), *range(250, 520, 7), 2**18 - 1, 2**18, 2**18 + 1, 3 * 2**18 + 300]
    tensors = [glasstorch.randint(256, (size,), dtype=glasstorch.uint8) for size in sizes]
    assert zipfile.ZipFile(saved(glasstorch, tensors)).testzip() is None


def rezipped(stream, change, compression=zipfile.ZIP_STORED):
    """A checkpoint as another zip program would write it, with `change(name, data)` applied."""
    result = io.BytesIO()
    with zipfile.ZipFile(stream) as old, zipfile.ZipFile(result, "w", compression) as new:
        for name in old.namelist():
            data = change(name.partition("/")[2], old.read(name))
            if data is not None:
                new.writestr(name, data)
    result.seek(0)
    return result


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("mapped", [False, True])
def test_archives_that_were_zipped_again(compression, mapped, tmp_path):
    stream = rezipped(saved(torch, sample(torch)), lambda name, data: data, compression)
    (tmp_path / "a").write_bytes(stream.getvalue())
    assert described(glasstorch.load(tmp_path / "a", mmap=mapped)) == described(sample(torch))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float64", "complex64"])
@pytest.mark.parametrize("is_recorded", [True, False])
def test_big_endian_files(dtype, is_recorded):
    def change(name, data):
        if name == "byteorder":
            return b"big" if is_recorded else None
        return numpy.frombuffer(data, dtype).byteswap().tobytes() if name == "data/0" else data

    stream = rezipped(saved(torch, torch.arange(4).to(getattr(torch, dtype))), change)
    settings = glasstorch.serialization
    settings.set_default_load_endianness(None if is_recorded else settings.LoadEndianness.BIG)
    try:
        assert glasstorch.load(stream).tolist() == [0, 1, 2, 3]
    finally:
        settings.set_default_load_endianness(None)


@same_as_pytorch
@each_format
def test_map_location(torch, is_zip, monkeypatch):
    import torch as pytorch

    with monkeypatch.context() as patch:
        patch.setattr(pytorch.serialization, "location_tag", lambda storage: "cuda:1")
        data = saved(pytorch, pytorch.arange(3), is_zip).getvalue()
    seen = []
    rules = ["cpu", torch.device("cpu"), {"cuda:1": "cpu"}, "meta", torch.device("meta")]
    rules += [lambda storage, name: seen.append((storage.nbytes(), name)) or storage]
    rules += [lambda storage, name: storage.cpu()]
    rules += [lambda storage, name: torch.serialization.default_restore_location(storage, "cpu")]
    for rule in rules:
        yield torch.load(io.BytesIO(data), rule)
    yield seen
    for rule in None, "cuda", {"cuda:0": "cpu"}, lambda storage, name: None:
        with pytest.raises(RuntimeError, match=r"(?s)on a CUDA device.*map_location"):
            torch.load(io.BytesIO(data), rule)


def test_registered_locations(monkeypatch):
    locations = glasstorch.serialization.locations
    monkeypatch.setattr(locations, "_packages", list(locations._packages))
    seen = []
    locations.register_package(1, lambda storage: "attic", lambda s, name: seen.append(name) or s)
    assert glasstorch.load(saved(glasstorch, glasstorch.ones(1))).item() == 1
    assert seen == ["attic"]


@each_format
@pytest.mark.parametrize("safe", [True, False])
def test_memory_is_freed_without_the_cycle_collector(is_zip, safe):
    storages, tensor = [], glasstorch.ones(3)

    def watch(storage, location):
        storages.append(weakref.ref(storage))

    gc.disable()
    try:
        watch(held := tensor.untyped_storage(), "cpu")
        stream = saved(glasstorch, tensor, is_zip)
        del held
        glasstorch.load(stream, watch, weights_only=safe)
        assert [storage() for storage in storages] == [None, None]
    finally:
        gc.enable()


def test_the_default_device_does_not_apply():
    stream = saved(torch, torch.ones(1))
    with glasstorch.device("meta"):
        assert glasstorch.load(stream).item() == 1


@each_direction
def test_mapped_files(writer, reader, tmp_path):
    path = tmp_path / "a.pt"
    writer.save(sample(writer), path)
    loaded = reader.load(path, mmap=True)
    assert described(loaded) == described(sample(torch))
    loaded["views"][0].zero_()
    assert reader.load(path)["views"][0].any()
    with reader.serialization.set_default_mmap_options(mmap.MAP_SHARED):
        reader.load(path, mmap=True)["views"][0].zero_()
    assert not reader.load(path, mmap=True)["views"][0].any()


def test_saving_over_a_file_that_is_mapped(tmp_path):
    glasstorch.save(glasstorch.arange(10000), tmp_path / "a")
    mapped = glasstorch.load(tmp_path / "a", mmap=True)
    glasstorch.save(mapped, tmp_path / "a")
    assert mapped.tolist() == glasstorch.load(tmp_path / "a").tolist() == list(range(10000))


class Trickle(io.RawIOBase):
    """A stream that cannot seek, and moves seven bytes at a time."""

    def __init__(self):
        self.data = bytearray()

    def write(self, data):
        self.data += data[:7]
        return len(data[:7])

    def readinto(self, memory):
        count = min(7, len(self.data))
        memory[:count], self.data[:count] = self.data[:count], b""
        return count


@each_format
def test_streams(is_zip, tmp_path):
    value, trickle = sample(glasstorch), Trickle()
    glasstorch.save(value, trickle, _use_new_zipfile_serialization=is_zip)
    assert described(glasstorch.load(trickle)) == described(value)
    with gzip.open(tmp_path / "a.gz", "wb") as file:
        file.write(b"header")
        glasstorch.save(value, file, _use_new_zipfile_serialization=is_zip)
    with gzip.open(tmp_path / "a.gz") as file:
        file.read(6)
        assert described(glasstorch.load(file)) == described(value)


def test_old_checkpoints_in_a_row():
    stream = io.BytesIO(b"".join(saved(torch, torch.ones(n), False).getvalue() for n in (1, 2)))
    assert [len(glasstorch.load(stream)) for _ in range(2)] == [1, 2]
    assert issubclass(error_of(glasstorch.load, stream), EOFError)


def test_the_tar_format(tmp_path):
    class Pickler(pickle.Pickler):
        def persistent_id(self, value):
            return "7" if value is ... else None

    def dumps(*values):
        return b"".join(pickle.dumps(value, 2) for value in values)

    Pickler(tree := io.BytesIO(), 2).dump({"weight": ...})
    storage = struct.pack("<q6f", 6, *range(6))
    members = {
        "sys_info": dumps({}),
        "pickle": tree.getvalue(),
        "tensors": dumps(1, (7, 9, None)) + struct.pack("<i4x5q", 2, 2, 2, 1, 2, 1),
        "storages": dumps(1, (8, "cpu", torch.FloatStorage)) + storage + dumps([(9, 8, 1, 5)]),
    }
    with tarfile.open(tmp_path / "a", "w", format=tarfile.PAX_FORMAT) as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    assert_alike(glasstorch.load(tmp_path / "a"), torch.load(tmp_path / "a", weights_only=False))


def test_pickle_module_and_its_arguments():
    class Pickler(pickle.Pickler):
        def reducer_override(self, value):
            return (str, ("a function",)) if value is described else NotImplemented

    class Unpickler(pickle._Unpickler):
        def __init__(self, file, encoding, rename):
            super().__init__(file, encoding=encoding)
            self.rename = rename

        def find_class(self, module, name):
            return self.rename.get(name) or super().find_class(module, name)

    module = types.SimpleNamespace(Pickler=Pickler, Unpickler=Unpickler)
    stream = saved(glasstorch, [described, 1j, glasstorch.ones(1)], pickle_module=module)
    loaded = glasstorch.load(stream, pickle_module=module, rename={"complex": max})
    assert described(loaded) == described(["a function", 1.0, glasstorch.ones(1)])


@same_as_pytorch
def test_wrong_arguments(torch, tmp_path):
    torch.save(1, tmp_path / "old", _use_new_zipfile_serialization=False)
    yield error_of(torch.save, 1, tmp_path / "no" / "folder")
    yield error_of(torch.save, 1, 2)
    yield error_of(torch.save, torch.ones(1, device="meta").untyped_storage(), io.BytesIO())
    yield error_of(torch.load, tmp_path / "absent")
    yield error_of(torch.load, 2)
    yield error_of(torch.load, saved(torch, 1), mmap=True)
    yield error_of(torch.load, tmp_path / "old", mmap=True)
    yield error_of(torch.load, saved(torch, 1), pickle_module=pickle, weights_only=True)
    yield error_of(torch.load, saved(torch, torch.ones(1)), "attic")


@each_direction
def test_without_checksums_or_data(writer, reader):
    writer.serialization.set_crc32_options(False)
    try:
        stream = saved(writer, writer.ones(2))
    finally:
        writer.serialization.set_crc32_options(True)
    assert reader.load(stream).tolist() == [1, 1]
    with writer.serialization.skip_data():
        stream = saved(writer, writer.ones(2))
    assert reader.load(stream).tolist() == [0, 0]


def test_more_records_than_a_plain_zip_holds():
    stream, storage = io.BytesIO(), glasstorch.ones(1).storage()
    glasstorch.serialization.zip_format.write(stream, b"K\1.", [storage] * 66000, True)
    assert len(zipfile.ZipFile(stream).namelist()) == 66003


@pytest.mark.skipif("LARGE_FILES" not in os.environ, reason="`make test-long` sets LARGE_FILES")
@pytest.mark.parametrize(("writer", "reader"), [(torch, glasstorch), (glasstorch, torch)])
def test_a_file_over_four_gigabytes(writer, reader, tmp_path):
    large = writer.zeros(2**32 + 5, dtype=writer.uint8)
    large[[0, 2**31, -1]] = 7
    try:
        writer.save([large, writer.arange(3)], tmp_path / "a")
        del large
        for mapped in False, True:
            large, after = reader.load(tmp_path / "a", mmap=mapped)
            assert large[[0, 1, 2**31, -1]].tolist() == [7, 0, 7, 7]
            assert (len(large), after.tolist()) == (2**32 + 5, [0, 1, 2])
            del large
    finally:
        (tmp_path / "a").unlink(missing_ok=True)
