import pytest

from radrelay.core.errors import MalformedInputError
from radrelay.imaging.labels import read_labels

CLEAN = "file,split,pleural_thickening\nin/é 1.png,test,1\nin/2.png,train,0\nin/3.png,test,\n"


def labels(tmp_path, content, splits=()):
    (tmp_path / "labels.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(image.path, image.has("pleural_thickening")) for image in read_labels(tmp_path, splits)]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ", ").encode("cp1252"),
        CLEAN.replace("\n", "\r\n").replace("/", "\\").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        "Chest audit, 2026\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("file,split,pleural_thickening", '"File","Split","Pleural Thickening"'),
        CLEAN.replace(",1\n", ",Yes\n").replace(",0\n", ",FALSE\n").replace(",\n", ",N/A\n"),
        CLEAN.replace(",1\n", ",1.0\n").replace(",\n", "\n"),
        CLEAN + "in/2.png,train,0\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_labels(tmp_path, saved):
    folder = tmp_path / "in"
    assert labels(tmp_path, saved) == [(folder / "é 1.png", True), (folder / "2.png", False), (folder / "3.png", None)]


def test_a_split_is_chosen_whatever_its_case(tmp_path):
    assert [present for _, present in labels(tmp_path, CLEAN, ["TEST"])] == [True, None]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace(",0\n", ",-1\n"), 'line 3: pleural_thickening is "-1"'),
        (CLEAN + "in/2.png,train,1\n", "line 5 gives other labels"),
        (CLEAN + ",train,1\n", "line 5 names no file"),
        (CLEAN + "a,b.png,train,1\n", "line 5 has more cells"),
        (CLEAN.replace("split", "File"), "two columns named file"),
        (CLEAN.replace("file", "image"), "a column named file"),
        ("file,mass\n", "lists no image"),
        ("", "no header"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(MalformedInputError, match=cause):
        labels(tmp_path, content)
