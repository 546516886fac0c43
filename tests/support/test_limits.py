"""Each reader gives one line for a file past its limits, and reads an ordinary one."""

import zipfile

import pytest

from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.data.labels import load_label_set
from robustsurg_deploy.data.model_labels import ModelLabels
from robustsurg_deploy.support import documents, zips
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.recipe import load_recipe


def chain(first, link, count):
    return f"k0: &k0 {first}\n" + "".join(
        f"k{n + 1}: &k{n + 1} {link.replace('*', f'*k{n}')}\n" for n in range(count)
    )


BAD_YAML = {
    "aliases": (chain("[x]", "[*, *, *, *, *, *, *, *, *]", 12), "limit of 0.25 MB"),
    "merges": (chain("{a: 1}", "{<<: [*, *, *, *, *, *]}", 12), "limit of 0.25 MB"),
    "deep aliases": (chain("[x]", "[*]", 2000), "limit of 30 levels"),
    "deep": ("a: " + "[" * 50_000, "limit of 30 levels"),
    "large": ("#" * 250_001, "limit of 0.25 MB"),
    "endless": ("a: &a [*a]", "inside its own value"),
    "long number": ("a: " + "1" * 5000, "not valid YAML"),
    "wrong tag": ("a: !!bool x", "not valid YAML"),
    "twice": ("a: 1\na: 2", "'a' is given twice"),
}


@pytest.mark.parametrize("read", [load_label_set, load_recipe])
@pytest.mark.parametrize("case", BAD_YAML)
def test_yaml_past_a_limit(tmp_path, read, case):
    text, cause = BAD_YAML[case]
    (path := tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"a\.yaml: .*{cause}"):
        read(path)


def test_a_setting_has_the_same_limits_and_a_date_is_text(tmp_path):
    (path := tmp_path / "a.yaml").write_text("name: 2024-02-30\nclasses: {a: &n 0, b: 1}")
    assert load_label_set(path).name == "2024-02-30"
    path.write_text("name: 2024-02-03\ninput_size: [&side 64, *side]")
    assert (load_recipe(path).name, load_recipe(path).input_size) == ("2024-02-03", (64, 64))
    assert load_recipe(path, ["name=2024-02-30"]).name == "2024-02-30"
    with pytest.raises(InputError, match="--set name: is nested past"):
        load_recipe(path, ["name=" + "[" * 5000])


@pytest.mark.parametrize("opening", ['{"images":', '{"shapes":', '[{"data":'])
def test_deep_json_in_any_layout(tmp_path, opening):
    (tmp_path / "a.json").write_text(opening + "[" * 100_000)
    with pytest.raises(InputError, match=r"a\.json: is nested past the limit of 200 levels"):
        open_dataset(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_at_its_limit_of_depth(tmp_path, encoding):
    depth = documents.MAX_JSON_DEPTH
    (path := tmp_path / "a.json").write_text("[" * depth + '"é"' + "]" * depth, encoding)
    assert "é" in str(documents.read_json(path))


def test_large_files_are_not_parsed(tmp_path):
    (path := tmp_path / "a.json").write_text("[" + "[]," * documents.MAX_JSON_GROUPS)
    with pytest.raises(InputError, match="5,000,000 lists"):
        documents.read_json(path)
    with path.open("wb") as file:
        file.truncate(documents.MAX_JSON_BYTES + 1)
    for read, limit in (documents.read_json, 250), (documents.read_lines, 20):
        with pytest.raises(InputError, match=f"limit of {limit} MB"):
            read(path)


@pytest.mark.parametrize("read", [open_dataset, ModelLabels])
@pytest.mark.parametrize(
    ("names", "size", "cause"),
    [
        (["a.JSON"], 10**9, "a.JSON: is past the limit of 250 MB"),
        (["a.json", "b.png"], 2 * 10**8, "100 times its size"),
        (["a/" * 2000 + "b"], 1, "30 folders"),
        (["a", "b", "c"], 1, "2 files"),
    ],
)
def test_a_zip_is_refused_by_its_index(tmp_path, monkeypatch, read, names, size, cause):
    monkeypatch.setattr(zips, "MAX_ENTRIES", 2)
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for name in names:
            archive.writestr(name, "0")
            archive.getinfo(name).file_size = size
    with pytest.raises(InputError, match=cause):
        read(path)


def test_a_damaged_zip(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.json", str(list(range(999))))
    content = path.read_bytes()
    path.write_bytes(content[:36] + b"\xff" * 20 + content[56:])
    with pytest.raises(InputError, match=r"a\.zip: cannot be unpacked"):
        open_dataset(path)
