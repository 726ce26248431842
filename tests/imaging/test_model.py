"""Each kind of output that a site's own pack may have."""

import numpy as np
import pytest
from PIL import Image
from scipy.special import expit, softmax

from radrelay.core.errors import ConfigurationError
from radrelay.imaging.folder import FolderSource
from radrelay.imaging.overlays import file_overlays, study_overlays
from tests.imaging.samples import STUDY, radiograph, save
from tests.support.packs import (
    QUADRANTS,
    SHAPE,
    constant,
    four_squares,
    network,
    output,
    quadrants,
    reader_of,
    save_squares,
    write_pack,
)

GRADES = ["none", "doubtful", "mild", "severe"]


@pytest.fixture
def read(tmp_path):
    def read(greys=(0.6, 0, 0, 0), *pack, **fields):
        return reader_of(write_pack(tmp_path / "pack", *pack, **fields)).read_file(
            save_squares(tmp_path / "picture.png", *greys)
        )

    return read


def hottest(heat_map):
    """As shares of the grid: across, then down."""
    rows = np.array(heat_map.rows)
    down, across = np.argwhere(rows == 100).mean(axis=0) + 0.5
    return across / rows.shape[1], down / rows.shape[0]


def test_a_plain_output_is_calibrated_and_cut_at_its_own_operating_point(read):
    outputs = [output(calibration={"slope": 0.5, "intercept": -2}, threshold=0.2), output("mass", 3)]
    effusion, mass = read((0.6, 0, 0, 0.4), outputs=outputs).scores
    assert (effusion.probability, mass.probability) == pytest.approx([expit(-1), expit(-2)], abs=1e-3)
    assert (effusion.flagged, mass.flagged) == (True, False)


@pytest.mark.parametrize("test", [None, {"auroc": 0.699}, {"auroc": 0.95, "positives": 9}])
def test_an_output_without_enough_evidence_is_scored_but_never_flagged(read, test):
    (score,) = read((1, 0, 0, 0), outputs=[output(test=test)]).scores
    assert score.probability > 0.99
    assert (score.assessed, score.flagged, score.heat_map) == (False, False, None)


def test_a_graded_output_adds_up_the_grades_that_count_and_names_the_likeliest_of_them(read):
    (score,) = read((0.6, 0.2, 0.55, 0.58), outputs=[output(grades=GRADES, present_from_grade=2, threshold=0.4)]).scores
    shares = softmax([2, -6, 1, 1.6])
    assert score.probability == pytest.approx(shares[2:].sum(), abs=0.01)
    assert (score.grade.label, score.grade.probability) == ("severe", pytest.approx(shares[3], abs=0.01))


def test_a_score_that_is_not_flagged_has_no_grade_to_pass_for_normal(read):
    (score,) = read((1, 0, 0, 0), outputs=[output(grades=GRADES)]).scores
    assert (score.flagged, score.grade) == (False, None)


def test_an_output_by_region_lists_the_regions_past_the_operating_point(read):
    (score,) = read((0.4, 0.6, 0.2, 0.8), outputs=[output(regions=QUADRANTS)], heat_tensor="heat").scores
    assert [region.label for region in score.regions] == ["upper right", "lower right"]
    assert score.probability == pytest.approx(expit(6), abs=1e-3)
    assert score.heat_map.rows == ((0, 33), (0, 100))


def test_probabilities_give_the_same_scores_as_logits(read):
    graph = quadrants("each = Sigmoid(logits) all = Softmax(logits)", ", float[N, 4] each, float[N, 4] all")
    for tensor, outputs in (("each", [output(regions=QUADRANTS)]), ("all", [output(grades=GRADES)])):
        greys = 0.5, 0.4, 0.55, 0.3
        (expected,) = read(greys, graph, outputs).scores
        (found,) = read(greys, graph, outputs, scores_tensor=tensor, scores_are="probabilities").scores
        assert found.probability == pytest.approx(expected.probability, abs=1e-5)


@pytest.mark.parametrize("heat_tensor", ["heat", None])
@pytest.mark.parametrize(("column", "place"), [(1, (0.75, 0.25)), (2, (0.25, 0.75))])
def test_the_heat_lies_on_what_raised_the_score_with_or_without_the_networks_help(read, heat_tensor, column, place):
    (score,) = read(np.eye(4)[column], outputs=[output(column=column)], heat_tensor=heat_tensor).scores
    assert hottest(score.heat_map) == pytest.approx(place, abs=0.1)


@pytest.mark.parametrize("steps", [{"fit": "crop"}, {"trim_margins": True}])
def test_the_overlay_is_drawn_on_the_part_of_the_picture_that_was_read(tmp_path, steps):
    path = tmp_path / "wide.png"
    Image.fromarray(np.pad(four_squares(0.3, 0.8, 0.1, 0.3), ((0, 0), (28, 28)))).save(path)
    reading = reader_of(
        write_pack(tmp_path / "pack", None, [output(column=1)], heat_tensor="heat", input=SHAPE | steps)
    ).read_file(path)
    ((_, image),) = file_overlays(path, reading)
    redness = np.asarray(image, int)[..., 0] - np.asarray(image)[..., 2]
    down, across = np.argwhere(redness > redness.max() / 2).mean(axis=0)
    assert (across / image.width, down / image.height) == pytest.approx((7 / 12, 0.25), abs=0.04)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_score_that_is_no_number_fails_the_reading_unless_no_output_uses_it(read, value):
    failed = read((0,) * 4, constant([value, 1]))
    assert (failed.failed, failed.scores, failed.not_analysed) == (True, (), "the model gave no valid score")
    assert read((0,) * 4, constant([value, 1]), [output(column=1)]).scores


def test_a_gate_turns_a_picture_away_with_its_own_reason(read):
    gate = {"tensor": "logits", "minimum": 0, "reason": "the picture is too dark"}
    assert read((1, 1, 1, 0.6), gate=gate).scores
    declined = read((1, 1, 1, 0.4), gate=gate)
    assert (declined.domain, declined.scores, declined.not_analysed) == ("chest_xray", (), "the picture is too dark")


def test_a_picture_of_another_shape_is_turned_away(read):
    assert "shape" in read(aspect=[1.5, 2.5]).not_analysed


def test_a_packs_own_text_comes_from_ids_or_from_strings(read):
    graph = quadrants(
        "ids = Identity(said) words = Identity(written)",
        ", int64[1, 4] ids, string[1, 1] words",
        said=np.array([[2, 1, 0, 1]]),
        written=np.array([["Possible mass."]], object),
    )
    vocabulary = ["", "effusion.", "Possible"]
    assert read((1,) * 4, graph, text={"tensor": "ids", "vocabulary": vocabulary}).text == "Possible effusion."
    assert read((1,) * 4, graph, text={"tensor": "words"}).text == "Possible mass."
    with pytest.raises(ConfigurationError, match="ids of the vocabulary"):
        read((1,) * 4, graph, text={"tensor": "ids", "vocabulary": vocabulary[:2]})


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"scores_tensor": "scores"}, "no output scores, only logits, heat"),
        ({"outputs": [output(column=4)]}, r"shape \(4,\), not \(5,\)"),
        ({"scores_are": "probabilities"}, "not probabilities"),
        ({"heat_tensor": "logits"}, "not a grid"),
        ({"input": SHAPE | {"channels": 3}}, "an input of shape"),
    ],
)
def test_a_manifest_that_does_not_fit_its_network_is_named(read, fields, cause):
    with pytest.raises(ConfigurationError, match=f"model.onnx does not match its manifest.*{cause}"):
        read(**fields)


class TestVolumes:
    """The paper's knee model: a cartilage defect, graded, from an MR series."""

    @pytest.fixture
    def reader(self, tmp_path):
        graph = network(
            "peak = GlobalMaxPool(x) flat = Flatten(peak) scaled = Mul(flat, slopes) logits = Sub(scaled, offsets)",
            "float[N, 3] logits",
            "1, 8, 28, 28",
            slopes=np.float32([0, 10, 20]),
            offsets=np.float32([0, 5, 13]),
        )
        defect = output("cartilage_defect", grades=["none", "mild", "severe"], concept="knee.cartilage_defect")
        shape = SHAPE | {"slices": 8, "values": "stored"}
        return reader_of(write_pack(tmp_path / "pack", graph, [defect], "knee_mri", input=shape, plane="sagittal"))

    def study(self, reader, folder, count=16, orientation=(0, 1, 0, 0, 0, -1), **header):
        for level in range(count):
            pixels = np.full((56, 56), 10, np.uint8)
            pixels[1:7, -7:-1] = 255 if level in (10, 11) else 10
            placed = {"ImageOrientationPatient": list(orientation), "ImagePositionPatient": [-3 * level, 0, 3 * level]}
            named = {"Modality": "MR", "SOPInstanceUID": f"1.9.{level}", "SOPClassUID": "1.2.840.10008.5.1.4.1.1.4"}
            save(radiograph(pixels, bits=8, **(placed | named | header)), folder / "images" / str(level))
        source = FolderSource(folder / "images")
        instances, fetch, self.fetched = source.find(study_uid=STUDY, accession=None), source.fetch, []
        source.fetch = lambda instance: self.fetched.append(instance) or fetch(instance)
        readings = reader.read_study(source, instances, None)
        return readings, list(study_overlays(source, instances, readings))

    def test_a_series_is_one_reading_whose_heat_is_on_the_slice_with_the_defect(self, reader, tmp_path):
        (reading,), ((score, _),) = self.study(reader, tmp_path)
        assert (reading.domain, score.grade.label) == ("knee_mri", "severe")
        assert score.heat_map.sop_uid in ("1.9.10", "1.9.11")
        assert hottest(score.heat_map) == (6.5 / 7, 0.5 / 7)

    @pytest.mark.parametrize(
        ("changes", "reason"),
        [
            ({"count": 1}, "one slice"),
            ({"count": 3}, "too few slices"),
            ({"orientation": (1, 0, 0, 0, 1, 0)}, "only sagittal"),
        ],
    )
    def test_a_series_that_the_model_does_not_cover_gets_no_scores(self, reader, tmp_path, changes, reason):
        (reading,), _ = self.study(reader, tmp_path, **changes)
        assert reason in reading.not_analysed
        assert not reading.scores

    @pytest.mark.parametrize("header", [{"BodyPartExamined": "BRAIN"}, {"SeriesDescription": "3 plane localizer"}])
    def test_a_series_that_its_first_header_rules_out_is_not_downloaded(self, reader, tmp_path, header):
        (reading,), _ = self.study(reader, tmp_path, **header)
        assert (reading.scores, len(self.fetched)) == ((), 1)
