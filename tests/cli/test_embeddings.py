"""Stored vectors and arrays through `analyze` and `transform`, and scores written to files."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse
from libraries import polars
from oracle import assert_close, correlated, svd_pca

import arraypca
from arraypca._analysis.output import score_files
from arraypca._analysis.tables import matrices, table
from arraypca._config import limited

ROWS = correlated(60, 4, offset=0)
IDS = 2**60 + 7 * np.arange(60)
PLAIN = "--no-standardize -k 2"


def expected(rows=ROWS):
    values, components = svd_pca(rows)
    signs = np.sign([row[np.abs(row).argmax()] for row in components[:2]])
    return values, (rows - rows.mean(axis=0)) @ components[:2].T * signs


VALUES, SCORES = expected()


def lists(rows=ROWS):
    return pa.array([None if row is None else list(row) for row in rows])


def embeddings(rows=ROWS, **more):
    return pa.table({"shard": np.arange(60) % 3, "id": IDS, "vector": lists(rows), **more})


def parts(name, whole):
    Path(name).mkdir()
    for number in range(12):
        pq.write_table(whole.slice(5 * number, 5), f"{name}/part-{number}.parquet")
    Path(name, "_SUCCESS").touch()


def h5ad(name, kind, rows=ROWS, first=0):
    cells = pytest.importorskip("anndata").AnnData(kind(rows), layers={"twice": kind(2 * rows)})
    cells.obs_names, cells.var_names = [f"細胞{first + row}" for row in range(len(rows))], list("abcd")
    cells.write_h5ad(name)


def hdf5(name):
    with pytest.importorskip("h5py").File(name, "w") as file:
        file.create_dataset("group/rows", data=ROWS, chunks=(25, 2), compression="gzip")


NUMBERS, CELLS = [*range(1, 61)], [f"細胞{row}" for row in range(60)]
FORMATS = {
    "vectors.parquet": (lambda name: pq.write_table(embeddings(), name, row_group_size=25), "id", IDS),
    "alone.parquet": (lambda name: pq.write_table(embeddings().select(["vector"]), name), "row", NUMBERS),
    "parts": (lambda name: parts(name, embeddings()), "id", IDS),
    "columns": (lambda name: parts(name, pa.table([CELLS, *ROWS.T], ["cell", *"abcd"])), "cell", CELLS),
    "rows.npz": (lambda name: np.savez_compressed(name, X=ROWS, y=IDS), "row", NUMBERS),
    "sparse.npz": (lambda name: scipy.sparse.save_npz(name, scipy.sparse.csr_array(ROWS)), "row", NUMBERS),
    "rows.mat": (lambda name: scipy.io.savemat(name, {"X": ROWS, "rate": 3.0}), "row", NUMBERS),
    "rows.safetensors": (
        lambda name: pytest.importorskip("safetensors.numpy").save_file({"X": ROWS}, name),
        "row",
        NUMBERS,
    ),
    "rows.h5": (hdf5, "row", NUMBERS),
    "dense.h5ad": (lambda name: h5ad(name, np.asarray), "(row names)", CELLS),
    "sparse.h5ad": (lambda name: h5ad(name, scipy.sparse.csc_matrix), "(row names)", CELLS),
}


@pytest.fixture(autouse=True)
def _in_small_blocks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for module in (table, matrices):
        monkeypatch.setattr(module, "CELLS_PER_BLOCK", 1)
    monkeypatch.setattr(score_files, "_ROW_GROUP_BYTES", 500)
    with limited(block_length=25):
        yield


@pytest.fixture
def model(run):
    pq.write_table(embeddings(), "in.parquet")
    run(f"analyze in.parquet {PLAIN} --save model.npz")


def eigenvalues(run, arguments):
    return json.loads(run(f"analyze {arguments} {PLAIN} --json").out)["eigenvalues"]


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_from_the_fit_to_the_scores(name, run):
    write, label, ids = FORMATS[name]
    write(name)
    assert_close(eigenvalues(run, f"{name} --save model.npz"), VALUES, 1e-12)
    run(f"transform model.npz {name} --out scores.parquet")
    written = pq.read_table("scores.parquet").to_pydict()
    assert [*written] == [label, "PC1", "PC2"]
    assert written[label] == [*ids]
    assert_close(np.transpose([written["PC1"], written["PC2"]]), SCORES, 1e-12)
    scores = arraypca.analyze(name, 2, standardize=False).scores
    assert scores.index.tolist() == [*ids]
    assert_close(scores.to_numpy(), SCORES, 1e-12)


@pytest.mark.parametrize(
    "make",
    [
        lambda: lists(),
        lambda: pa.chunked_array([lists()[:13], lists()[13:]]),
        lambda: iter([lists()[:13], lists()[13:]]),
        lambda: embeddings().to_reader(max_chunksize=25),
        lambda: polars.from_arrow(embeddings()),
        lambda: pd.Series(pd.arrays.ArrowExtensionArray(lists())),
        lambda: pytest.importorskip("dask.dataframe").from_pandas(
            pd.Series(pd.arrays.ArrowExtensionArray(lists())), npartitions=3
        ),
    ],
)
def test_vectors_in_memory(make):
    assert_close(arraypca.analyze(make(), 2, standardize=False).scores.to_numpy(), SCORES, 1e-12)


@pytest.mark.parametrize("name", ["two.npz", "it's.mat", "two.parquet"])
def test_the_choice_that_a_message_offers_works(name, run):
    np.savez("two.npz", first=ROWS, second=2 * ROWS)
    scipy.io.savemat("it's.mat", {"first": ROWS, "second": 2 * ROWS})
    pq.write_table(pa.table({"first": lists(), "second": lists(2 * ROWS)}), "two.parquet")
    message = run(f"analyze {shlex.quote(name)}", 1).err
    assert re.search(r"'first' \(.*'second' \(", message)
    offered = re.search(r"""as in (['"].*::first['"])""", message)[1]
    assert_close(eigenvalues(run, offered), VALUES, 1e-12)
    assert_close(eigenvalues(run, offered.replace("first", "second")), 4 * VALUES, 1e-12)
    assert "'first' (" in run(f"analyze {offered.replace('first', 'third')}", 1).err


@pytest.mark.parametrize(
    ("flags", "rows"),
    [
        ("--columns other", 2 * ROWS),
        ("--columns vector,price", np.c_[ROWS, ROWS[::-1, 0]]),
        ("--columns vector[1]:vector[3]", ROWS[:, 1:]),
        ("--columns price shard", np.c_[ROWS[::-1, 0], np.arange(60) % 3]),
        ("--exclude other price", ROWS),
        ("--exclude vector --supplementary price --categorical shard", 2 * ROWS),
        ("--exclude vector,other,id", np.c_[np.arange(60) % 3, ROWS[::-1, 0]]),
    ],
)
def test_columns_choose_among_vectors_and_transform_repeats_it(flags, rows, run):
    pq.write_table(embeddings(other=lists(2 * ROWS), price=ROWS[::-1, 0]), "in.parquet")
    assert re.search(r"--columns.*--exclude.*'vector', 'other', 'price'", run("analyze in.parquet", 1).err)
    values, scores = expected(rows)
    assert_close(eigenvalues(run, f"in.parquet {flags} --save model.npz"), values, 1e-12)
    run("transform model.npz in.parquet --out scores.npy")
    assert_close(np.load("scores.npy"), scores, 1e-12)


def test_a_table_in_memory_with_several_candidates():
    data = embeddings(price=ROWS[:, 0])
    with pytest.raises(ValueError, match=r"columns= .*'vector', 'price'"):
        arraypca.analyze(data)
    result = arraypca.analyze(data, 2, columns="vector", standardize=False)
    assert_close(result.transform(data).to_numpy(), SCORES, 1e-12)


def test_nested_columns_are_text(run):
    nested = {"tags": [["a"] * (row % 2 + 1) for row in range(60)], "meta": [{"n": row} for row in range(60)]}
    pq.write_table(pa.table(nested | dict(zip("abcd", ROWS.T, strict=True))), "in.parquet")
    for flags in ("", "--label meta --supplementary tags"):
        assert_close(eigenvalues(run, f"in.parquet {flags}"), VALUES, 1e-12)


def test_ragged_tags_beside_counts_can_be_left_out(run):
    counts, tags = np.round(10 * ROWS).astype(int), [[1] * (row % 2 + 1) for row in range(60)]
    pq.write_table(pa.table([tags, *counts.T], ["tags", *"abcd"]), "in.parquet")
    assert re.search("could be the data.*--exclude", run("analyze in.parquet", 1).err)
    assert_close(eigenvalues(run, "in.parquet --exclude tags"), svd_pca(counts)[0], 1e-12)


def test_ids_beside_vectors_are_not_transposed(run):
    pq.write_table(embeddings(), "in.parquet")
    assert_close(eigenvalues(run, "in.parquet --transpose --as-is")[:3], svd_pca(ROWS.T)[0][:3], 1e-12)


def test_a_model_of_vectors_takes_a_bare_array_and_the_reverse(model, run):
    np.save("rows.npy", ROWS)
    run(f"analyze rows.npy {PLAIN} --save bare.npz")
    run("transform model.npz rows.npy --out one.npy")
    run("transform bare.npz in.parquet --out other.npy")
    for name in ("one.npy", "other.npy"):
        assert_close(np.load(name), SCORES, 1e-12)
    assert pq.read_table("other.ids.parquet").to_pydict() == {"id": [*IDS]}


@pytest.mark.parametrize("rows", [ROWS[:, :3], np.c_[ROWS, ROWS]])
def test_vectors_of_another_length_are_refused(rows, model, run):
    pq.write_table(embeddings(rows), "new.parquet")
    message = run("transform model.npz new.parquet", 1).err
    assert f"have {rows.shape[1]} values, and those that were analysed had 4" in message


def test_several_h5ad_files_keep_their_cells_and_a_layer_can_be_chosen(run):
    h5ad("a.h5ad", scipy.sparse.csr_matrix, ROWS[:25])
    h5ad("b.h5ad", np.asarray, ROWS[25:], 25)
    result = arraypca.analyze(["a.h5ad::layers/twice", "b.h5ad::layers/twice"], 2, standardize=False)
    assert (result.scores.index.tolist(), result.loadings.index.tolist()) == (CELLS, list("abcd"))
    assert_close(result.scores.to_numpy(), 2 * SCORES, 1e-12)


def test_a_file_that_a_list_has_swallowed(run):
    parts("parts", embeddings())
    for name in ("parts", "parts::vector"):
        assert "vector[3]" in run(f"analyze --exclude shard {name}").out


@pytest.mark.parametrize(("vector", "fault"), [(None, "is null"), ([1.0], r"has the shape \(1,\)")])
def test_a_bad_vector_is_named_and_leaves_the_earlier_output(vector, fault, model, run):
    parts("parts", embeddings([*ROWS[:58], vector, ROWS[59]]))
    for out in ("scores.npy", "scores.parquet"):
        run(f"transform model.npz in.parquet --out {out}")
        before = contents()
        for command in ("analyze parts", f"transform model.npz parts --out {out}"):
            assert re.search(rf"row 3 of parts[/\\]part-11\.parquet.*{fault}", run(command, 1).err)
        assert contents() == before


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_types(dtype, model, run):
    for out in ("scores.npy", "new/scores.parquet"):
        assert run(f"transform model.npz in.parquet --out {out} --dtype {dtype}").out == ""
    for scores in (np.load("scores.npy"), pd.read_parquet("new/scores.parquet")[["PC1", "PC2"]].to_numpy()):
        assert scores.dtype == dtype
        assert_close(scores, SCORES, max(1e-12, np.finfo(dtype).eps))
    assert pq.ParquetFile("new/scores.parquet").num_row_groups > 1


@pytest.mark.parametrize("out", ["scores.npy", "scores.parquet"])
def test_too_large_for_float16(out, model, run):
    pq.write_table(embeddings([*ROWS[:41], 1e6 * ROWS[41], *ROWS[42:]]), "large.parquet")
    before, command = contents(), f"transform model.npz large.parquet --out {out} --dtype"
    assert re.search("row 41.*too large for float16.*--dtype float32", run(f"{command} float16", 1).err)
    assert contents() == before
    run(f"{command} float32")


@pytest.mark.parametrize(
    "ids",
    [
        pa.array([f"={row:03}" for row in range(60)]),
        pa.array([None, *IDS[1:].tolist()]),
        pa.array([2**64 - 1 - row for row in range(60)], pa.uint64()),
        pa.array([bytes([row, 255]) for row in range(60)], pa.binary(2)),
        pa.array(IDS).cast(pa.timestamp("ns", "UTC")),
        pa.array(np.arange(60, dtype="int32")).cast(pa.date32()),
        pa.array(CELLS).dictionary_encode(),
    ],
    ids=lambda ids: str(ids.type),
)
def test_ids_keep_their_values_and_types(ids, model, run):
    pq.write_table(pa.table({"id": ids, "vector": lists()}), "new.parquet")
    run("transform model.npz new.parquet --out scores.parquet")
    assert pq.read_table("scores.parquet")["id"].combine_chunks() == ids.cast(
        getattr(ids.type, "value_type", ids.type)
    )


def test_an_id_comes_before_other_keys_and_an_unnamed_index(run):
    frame = pd.DataFrame({"text": CELLS, "doc_id": IDS, "vector": [*ROWS]}, np.arange(60) ** 2)
    for name, written in {"doc_id": frame, "place": frame.rename_axis("place")}.items():
        written.to_parquet("in.parquet")
        assert arraypca.analyze("in.parquet").scores.index.name == name


def test_rows_without_a_score_and_ids_that_are_text(run):
    frame = pd.DataFrame(
        ROWS, pd.Index([f"{row:03}" for row in range(60)], name="PC1"), list("abcd"), copy=True
    )
    frame.to_csv("in.csv")
    run(f"analyze in.csv --label PC1 {PLAIN} --save model.npz")
    frame.iloc[3, 0] = np.nan
    frame.to_csv("in.csv")
    assert "no score" in run("transform model.npz in.csv --missing drop --out scores.npy").err
    assert_close(np.load("scores.npy"), np.delete(SCORES, 3, axis=0), 1e-12)
    assert pq.read_table("scores.ids.parquet").to_pydict() == {"PC1": [*frame.index.drop("003")]}
    run("transform model.npz in.csv --missing drop --out scores.parquet")
    assert pq.read_schema("scores.parquet").names == ["PC1_", "PC1", "PC2"]


def test_only_our_own_unchanged_output_is_replaced(model, run):
    def refused(out, message="is left as it is", source="in.parquet"):
        before = contents()
        assert message in run(f"transform model.npz {source} --out {out}", 1).err
        assert contents() == before

    for out in ("scores.npy", "scores.parquet") * 2:
        run(f"transform model.npz in.parquet --out {out}")
    pq.write_table(pq.read_table("scores.parquet").append_column("mine", pa.array(IDS)), "scores.parquet")
    refused("scores.parquet")
    np.save("scores.npy", 2 * np.load("scores.npy"))
    refused("scores.npy")
    np.save("theirs.npy", ROWS)
    refused("theirs.npy")
    pq.write_table(embeddings(), "other.ids.parquet")
    refused("other.npy")
    refused("in.parquet", "is an input", "in.parquet::vector")
    parts("parts", embeddings())
    refused("parts/part-3.parquet", "is an input", "parts")
    refused("parts/new/scores.parquet", "a part of the input", "parts")


def test_flags_and_names_that_do_not_apply(model, run):
    assert ".csv, .parquet or .npy" in run("transform model.npz in.parquet --out scores.txt", 2).err
    assert "Give --out" in run("transform model.npz in.parquet --dtype float16", 2).err
    Path("table.csv").write_text("PAR1,b\n1,2\n3,5\n4,4\n")
    assert "PAR1" in run("analyze table.csv").out
    assert "leave out ::b" in run("analyze table.csv::b", 1).err
    pq.write_table(embeddings().slice(0, 0), "empty.parquet")
    assert "no rows in empty.parquet" in run("transform model.npz empty.parquet", 1).err
    assert "saved result" in run("analyze model.npz", 1).err


def scored(run, source):
    run(f"analyze {source} {PLAIN} --save kept.npz")
    run(f"transform kept.npz {source} --out kept.parquet")
    written = pd.read_parquet("kept.parquet")
    assert_close(written.iloc[:, 1:].to_numpy(), SCORES, 1e-10)
    return written.iloc[:, 0].tolist()


@pytest.mark.parametrize("ids", [np.arange(60), np.arange(60) % 30])
def test_partitions_are_columns_and_tell_repeated_ids_apart(run, ids):
    languages = ["de"] * 30 + ["en gb"] * 30
    pq.write_to_dataset(
        pa.table({"lang": languages, "id": ids, "vector": lists()}), "hive", partition_cols=["lang"]
    )
    joined = [f"{language}, {number}" for language, number in zip(languages, ids, strict=True)]
    assert scored(run, "hive") == (joined if ids[-1] < 30 else ids.tolist())
    assert arraypca.analyze("hive", 2, supplementary="lang").category_scores.shape[0] == 2


def test_ids_that_repeat_or_are_ranges_are_kept(run):
    documents, chunks = np.divmod(np.arange(60), 3)
    texts = [f"passage {row}" for row in range(60)]
    pq.write_table(
        pa.table({"doc_id": documents, "chunk": chunks, "text": texts, "vector": lists()}), "chunks.parquet"
    )
    assert scored(run, "chunks.parquet") == [f"{row // 3}, {row % 3}" for row in range(60)]
    Path("ranges").mkdir()
    for part in range(2):
        index = pd.RangeIndex(1000 * (part + 1), 1000 * (part + 1) + 30, name="id")
        pd.DataFrame({"vector": [*ROWS[30 * part :][:30]]}, index).to_parquet(f"ranges/{part}.parquet")
    assert scored(run, "ranges") == [*range(1000, 1030), *range(2000, 2030)]


def test_a_wider_matrix_is_not_read_as_ids_and_vectors(run):
    pq.write_table(pa.table({"id": IDS, "vector": lists()}), "own.parquet")
    scored(run, "own.parquet")
    np.save("wider.npy", np.c_[ROWS, ROWS[:, 0]])
    assert "5 columns where the analysis has 4" in run("transform kept.npz wider.npy", 1).err
    pq.write_table(pa.table({"id": IDS, "other": lists()}), "renamed.parquet")
    assert "FILE::NAME" in run("transform kept.npz renamed.parquet", 1).err
    assert run("transform kept.npz renamed.parquet::other").out == run("transform kept.npz own.parquet").out


def test_what_could_be_other_data_is_not_passed_over(tmp_path):
    counts = pa.table({"a": np.arange(60) % 7, "b": np.arange(60) % 5, "box": lists()})
    np.savez(tmp_path / "stack.npz", images=np.ones((60, 3, 3)), labels=ROWS)
    for data, message in ((counts, "'a', 'b'"), (tmp_path / "stack.npz", "'images' \\(60 × 3 × 3")):
        for call in (arraypca.analyze, arraypca.PCA(2).fit):
            with pytest.raises(ValueError, match=message):
                call(data)
    keyed = pa.table({"id": np.arange(60), "vector": lists()})
    for frame, remedy in ((polars.from_arrow(keyed), "X.drop(['id'])"), (keyed.to_pandas(), "X['vector']")):
        with pytest.raises((TypeError, ValueError), match=re.escape(remedy)):
            arraypca.PCA(2).fit(frame)
