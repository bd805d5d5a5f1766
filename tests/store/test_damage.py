"""A file that is not as it was written gives a ValueError that names it, and never a result."""

import io
import json
import tracemalloc
import zipfile

import numpy as np
import pytest
from oracle import assert_same_fit, correlated

import arraypca
from arraypca import PCA

DATA = correlated(300, 6)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def rewritten(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    np.savez(path, **{**arrays, "header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(arraypca_format=99), "newer arraypca"),
        (lambda header, _: header["request"].update(later=True), "later.*Upgrade arraypca"),
        (lambda header, _: header.update(kind="other"), "unknown to this release"),
        (lambda _, arrays: arrays.pop("model/components"), "damaged"),
        (lambda _, arrays: arrays.update({"model/anchor": np.zeros(2)}), "damaged"),
        (lambda _, arrays: arrays.update({"moments/varies": np.ones(6)}), "moments/varies has the type"),
        (
            lambda _, arrays: arrays.update({"model/eigenvalues": np.ones((2, 1))}),
            "model/eigenvalues has the shape",
        ),
        (lambda header, _: header["model"].pop("scale"), "model/scale is missing"),
        (lambda header, _: header["model"].update(rank="2"), "model/rank cannot be '2'"),
        (lambda header, _: header["model"].update(precision="int8"), "model/precision cannot be"),
        (lambda header, _: header["request"].pop("ddof"), "request/ddof is missing"),
        (lambda header, _: header.update(names=["a"]), "does not match the rest"),
        (lambda header, _: header.update(arraypca_format=0), "not saved by arraypca"),
        (lambda header, _: [header.pop("model"), header.pop("moments")], "damaged"),
    ],
)
def test_newer_or_incomplete_file(path, change, message):
    PCA(2).fit(DATA).save(path)
    rewritten(path, change)
    with pytest.raises(ValueError, match=message):
        arraypca.load(path)


def test_every_truncation_and_flipped_byte_is_harmless_or_reported(path):
    pca = PCA(1).fit(DATA[:, :2])
    pca.save(path)
    whole = path.read_bytes()
    for position in range(0, len(whole), 7):
        path.write_bytes(whole[:position])
        with pytest.raises(ValueError, match="truncated"):
            arraypca.load(path)
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        try:
            outcome = arraypca.load(path)
        except ValueError as error:
            outcome = str(error)
        if isinstance(outcome, str):
            assert path.name in outcome
        else:
            assert_same_fit(outcome, pca, 0)


@pytest.mark.parametrize("write", [np.save, np.savez, lambda file, _: file.write(b"a,b\n1,2\n")])
def test_foreign_file(path, write):
    buffer = io.BytesIO()
    write(buffer, DATA)
    path.write_bytes(buffer.getvalue())
    with pytest.raises(ValueError, match="saved by arraypca"):
        arraypca.load(path)


def test_no_flipped_bit_in_the_header_of_a_large_array_gets_through(path):
    """zipfile checks a small entry on its first read, but a large one only if it is read to its end."""
    PCA(30, svd_solver="arpack").fit(correlated(500, 100)).save(path)
    whole = path.read_bytes()
    start = whole.index(b"\x93NUMPY", whole.index(b"model/components.npy"))
    for position in range(start, start + 128):
        for bit in range(8):
            path.write_bytes(whole[:position] + bytes([whole[position] ^ 1 << bit]) + whole[position + 1 :])
            with pytest.raises(ValueError, match=r"model\.npz is .*damaged"):
                arraypca.load(path)


def with_entry(path, name, chunks):
    with zipfile.ZipFile(path) as archive:
        others = {other: archive.read(other) for other in archive.namelist() if other != name}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for other, content in others.items():
            archive.writestr(other, content)
        with archive.open(name, "w") as entry:
            entry.writelines(chunks)


def array_header(shape, dtype="<f8"):
    buffer = io.BytesIO()
    np.lib.format.write_array_header_1_0(buffer, {"shape": shape, "descr": dtype, "fortran_order": False})
    return buffer.getvalue()


ZEROS = [bytes(2**20)] * 100


@pytest.mark.parametrize(
    ("name", "chunks", "message"),
    [
        ("model/components.npy", [array_header((10**6, 10**6))], "does not hold"),
        ("model/components.npy", [array_header((100, 2**17)), *ZEROS], "does not match"),
        ("model/components.npy", [array_header((2, 6)).replace(b"}", b"("), bytes(96)], "damaged"),
        ("model/components.npy", [array_header((2, 6), "|O"), bytes(96)], "has the type object"),
        ("header.npy", [array_header((100 * 2**20,), "|u1"), *ZEROS], "not saved by arraypca"),
        ("unused.npy", [array_header((100, 2**17)), *ZEROS], None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_entry_is_judged_before_memory_is_spent_on_it(path, name, chunks, message):
    pca = PCA(2).fit(DATA)
    pca.save(path)
    with_entry(path, name, chunks)
    tracemalloc.start()
    try:
        if message is None:
            assert_same_fit(arraypca.load(path), pca, 0)
        else:
            with pytest.raises(ValueError, match=message):
                arraypca.load(path)
        assert tracemalloc.get_traced_memory()[1] < 10 * 2**20
    finally:
        tracemalloc.stop()
