import csv
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid

from radrelay.core.errors import RefusedError
from radrelay.imaging.dicom import MAX_OBJECT_BYTES, describe
from radrelay.imaging.folder import FolderSource
from radrelay.imaging.labels import read_labels
from radrelay.imaging.selection import MAX_IMAGES_A_STUDY
from tests.imaging.samples import STUDY, chest_pixels, group, radiograph, sample_path, save, tiny

CHEST = chest_pixels()


def probabilities(reading):
    return np.array([score.probability for score in reading.scores])


def read_folder(reader, folder, birth_date=None, study_uid=STUDY):
    source = FolderSource(folder)
    return reader.read_study(source, source.find(study_uid=study_uid, accession=None), birth_date)


def read_labelled(reader, data_dir, labels, count):
    folder = data_dir / "images" / "chest"
    with (folder / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if (row["split"], row["labels"]) == ("val", labels)]
    return [reader.read_file(folder / row["file"]) for row in rows[:count]]


def test_each_encoding_of_a_chest_gets_the_same_scores_on_any_thread(reader):
    paths = [Path(sample_path(f"RG1_{encoding}.dcm")) for encoding in ("UNCR", "UNCI", "J2KR", "J2KI")]
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(reader.read_file, paths)
    assert (first.domain, first.model.name, first.not_analysed) == ("chest_xray", "starter", None)
    assert len({score.finding for score in first.scores}) == 14
    assert all(score.concept == f"cxr.{score.finding}" and 0 < score.threshold < 1 for score in first.scores)
    for other in others:
        assert probabilities(other) == pytest.approx(probabilities(first), abs=0.03)


def test_every_score_varies_with_the_picture(reader, tmp_path):
    first, second = (
        probabilities(reader.read_file(save(radiograph(pixels), tmp_path / "image")))
        for pixels in (CHEST, CHEST[:-60, ::-1])
    )
    change = np.abs(np.log(first / second))
    assert change.min() > 0.001
    assert change.max() > 0.5


def test_each_output_spares_most_chests_with_no_finding(reader, data_dir):
    readings = read_labelled(reader, data_dir, "No Finding", 20)
    flags = Counter(score.finding for reading in readings for score in reading.scores if score.flagged)
    assert max(flags.values(), default=0) < 8


def test_real_effusions_score_above_chests_with_no_finding(reader, data_dir):
    def median_score(labels):
        readings = read_labelled(reader, data_dir, labels, 8)
        return np.median([s.probability for reading in readings for s in reading.scores if s.finding == "effusion"])

    assert median_score("Effusion") > 2 * median_score("No Finding")


@pytest.mark.parametrize("name", ["RG3_UNCR.dcm", "MR2_UNCR.dcm", "693_UNCR.dcm"])
def test_other_anatomy_is_not_scored_even_with_a_chest_header(reader, tmp_path, name):
    dataset = pydicom.dcmread(sample_path(name))
    dataset.update({"Modality": "CR", "BodyPartExamined": "CHEST"})
    for path in (Path(sample_path(name)), save(dataset, tmp_path / name)):
        reading = reader.read_file(path)
        assert (reading.scores, reading.failed) == ((), False)
        assert reading.domain != "chest_xray"


UNUSABLE = {
    "on its side": np.rot90(CHEST),
    "upside down": CHEST[::-1],
    "negative": ~CHEST,
    "one lung": CHEST[:, :230],
    "blank": np.zeros_like(CHEST),
    "one pixel": CHEST[:1, :1],
    "noise": np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8),
}


@pytest.mark.parametrize("name", UNUSABLE)
def test_a_picture_that_is_no_upright_frontal_chest_is_declined(reader, tmp_path, name):
    Image.fromarray(UNUSABLE[name]).save(tmp_path / "picture.png")
    reading = reader.read_file(tmp_path / "picture.png")
    assert (reading.domain, reading.scores, reading.failed) == (None, (), False)


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ({"Modality": "CT"}, "does not match"),
        ({"BodyPartExamined": "ABDOMEN"}, "does not match"),
        ({"ViewPosition": "LL"}, "not frontal"),
        ({"ViewCodeSequence": group(CodeMeaning="left lateral")}, "not frontal"),
        ({"PatientOrientation": ["A", "F"]}, "not frontal"),
        ({"SeriesDescription": "Chest lat."}, "not frontal"),
        ({"AnatomicRegionSequence": group(CodeMeaning="Abdomen")}, "does not match"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, "scout"),
        ({"SeriesDescription": "PA bone suppressed"}, "subtracted"),
        ({"PresentationIntentType": "FOR PROCESSING"}, "raw detector data"),
        ({"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "OT"}, "secondary capture"),
        ({"PatientBirthDate": "20060616"}, "under 18"),
        ({"PatientAge": "030M"}, "under 18"),
        ({"PatientAge": "017Y", "PatientBirthDate": "19000101"}, "under 18"),
        ({"pixels": np.stack([CHEST, CHEST])}, "multi-frame"),
    ],
)
def test_a_header_can_keep_the_model_from_a_chest(reader, tmp_path, header, reason):
    reading = reader.read_file(save(radiograph(**header), tmp_path / "image"))
    assert reason in reading.not_analysed
    assert (reading.scores, reading.model, reading.failed) == ((), None, False)


@pytest.mark.parametrize(
    "header",
    [
        {},
        {"ImageType": ["DERIVED", "SECONDARY"], "PresentationIntentType": "FOR PRESENTATION"},
        {"PatientBirthDate": "20060615"},
        {"BodyPartExamined": "PORT CHEST", "SeriesDescription": "PA and lateral", "PatientOrientation": ["L", "F"]},
    ],
)
def test_a_silent_or_agreeing_header_does_not(reader, tmp_path, header):
    save(radiograph(**header), tmp_path / "image")
    (reading,) = read_folder(reader, tmp_path)
    assert reading.scores


def test_the_events_birth_date_gives_the_age_at_the_study(reader, tmp_path):
    save(radiograph(), tmp_path / "image")
    (reading,) = read_folder(reader, tmp_path, birth_date=date(2007, 1, 1))
    assert "under 18" in reading.not_analysed


def test_unreadable_files_fail_with_their_cause(reader, tmp_path):
    (tmp_path / "empty").touch()
    Image.new("1", (7000, 7000)).save(tmp_path / "vast.png")
    Image.fromarray(CHEST).save(tmp_path / "cut.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:5000])
    with (tmp_path / "long").open("wb") as file:
        file.truncate(MAX_OBJECT_BYTES + 1)
    causes = {"absent": "opened", "empty": "neither", "vast.png": "million", "cut.png": "damaged", "long": "MiB"}
    for name, cause in causes.items():
        reading = reader.read_file(tmp_path / name)
        assert reading.failed
        assert cause in reading.not_analysed


@pytest.mark.parametrize("name", ["RG1_UNCR.dcm", "RG1_J2KI.dcm"])
@pytest.mark.filterwarnings("ignore:End of file")
def test_a_truncated_image_in_a_study_fails(reader, tmp_path, name):
    (tmp_path / "image").write_bytes(Path(sample_path(name)).read_bytes()[:50_000])
    header = pydicom.dcmread(sample_path(name), stop_before_pixels=True)
    (reading,) = read_folder(reader, tmp_path, study_uid=header.StudyInstanceUID)
    assert (reading.failed, reading.scores, reading.sop_uid) == (True, (), header.SOPInstanceUID)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_header_never_raises(reader, tmp_path):
    whole = save(tiny(SOPInstanceUID="1.2", PatientOrientation=["L", "F"]), tmp_path / "image").read_bytes()
    random = np.random.default_rng(0)
    for _ in range(40):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.integers(132, len(whole), 8)] = random.integers(0, 256, 8)
        (tmp_path / "image").write_bytes(damaged.tobytes())
        assert reader.read_file(tmp_path / "image").not_analysed


@pytest.mark.parametrize("modalities", [[], ["SR"], ["CT", "CT", "OT", "SR"], ["MR"]])
def test_a_study_that_no_model_covers_is_not_downloaded(reader, modalities):
    (reading,) = reader.read_study(None, [describe(tiny(Modality=modality)) for modality in modalities], None)
    assert (reading.not_analysed, reading.failed) == ("no model covers this kind of study", False)


def test_a_mixed_study_has_its_radiograph_read_and_the_rest_accounted_for(reader, tmp_path):
    chest = radiograph()
    for index, dataset in enumerate([chest, tiny(Modality="SR"), tiny(Modality="US"), tiny(Modality="US")]):
        save(dataset, tmp_path / str(index))
    scored, rest = read_folder(reader, tmp_path)
    assert scored.scores and scored.sop_uid == chest.SOPInstanceUID
    assert "no model covers" in rest.not_analysed


def test_of_a_studys_images_only_the_frontal_original_reaches_the_model(reader, tmp_path):
    frontal = radiograph(ViewPosition="PA")
    others = [
        radiograph(ViewPosition="LL"),
        radiograph(ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]),
        radiograph(SOPClassUID=uid.SecondaryCaptureImageStorage),
        radiograph(SOPClassUID=uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage),
        tiny(SOPClassUID=uid.XRayRadiationDoseSRStorage),
    ]
    for index, dataset in enumerate([*others, frontal]):
        save(dataset, tmp_path / str(index))
    readings = read_folder(reader, tmp_path)
    assert [reading.sop_uid for reading in readings if reading.scores] == [frontal.SOPInstanceUID]
    assert sorted(reading.not_analysed[:12] for reading in readings if not reading.scores) == [
        "a scout is n",
        "a secondary ",
        "the DICOM he",
    ]


def test_a_converted_radiograph_is_read_when_a_person_names_the_file(reader, tmp_path):
    assert reader.read_file(save(radiograph(SOPClassUID=uid.SecondaryCaptureImageStorage), tmp_path / "image")).scores


def test_each_flagged_finding_has_a_heat_map_and_no_other_does(reader, data_dir):
    scores = [score for reading in read_labelled(reader, data_dir, "Effusion", 4) for score in reading.scores]
    assert {(score.flagged, bool(score.heat_map)) for score in scores} == {(True, True), (False, False)}


def first_of_split(data_dir, name, count):
    return read_labels(data_dir / "images" / name, ["test"])[:count]


@pytest.mark.parametrize(("name", "finding"), [("knee", "osteoarthritis"), ("dental", "restoration")])
def test_knees_and_teeth_reach_their_own_models(reader, data_dir, name, finding):
    images = [image for image in first_of_split(data_dir, name, 60) if image.has(finding) is not None]
    medians = []
    for present in (False, True):
        readings = [reader.read_file(image.path) for image in [i for i in images if i.has(finding) is present][:5]]
        medians.append(np.median([s.probability for each in readings for s in each.scores if s.finding == finding]))
    assert medians[1] > medians[0] + 0.2


def test_a_knee_that_is_not_a_crop_of_one_joint_is_not_scored(reader, data_dir, tmp_path):
    left, right = (np.asarray(Image.open(image.path).convert("L")) for image in first_of_split(data_dir, "knee", 2))
    pair = np.pad(np.hstack([right, left]), ((110, 110), (0, 0)), "edge")
    for index, pixels in enumerate(
        [pair, np.pad(left, 130, "linear_ramp"), np.pad(left, ((120, 120), (0, 0)), "edge")]
    ):
        Image.fromarray(pixels).save(tmp_path / f"{index}.png")
        assert not reader.read_file(tmp_path / f"{index}.png").scores


def test_lateral_chests_are_declined(reader, data_dir):
    laterals = [image for image in read_labels(data_dir / "images" / "domains") if "lateral" in image.cells["labels"]]
    assert {reader.read_file(image.path).domain for image in laterals} == {None}


def test_images_past_the_cap_are_reported(reader, tmp_path):
    for index in range(MAX_IMAGES_A_STUDY + 2):
        save(tiny(PixelData=b""), tmp_path / str(index))
    *read, excess = read_folder(reader, tmp_path)
    assert len(read) == MAX_IMAGES_A_STUDY
    assert excess.not_analysed == "only 16 of the study's 18 images were read"


@pytest.mark.parametrize("listed_as", [{"patient_id": "P2"}, {"issuer": "SOUTH"}, {"sop_uid": "1.9"}])
def test_an_image_that_is_not_the_one_listed_is_refused(reader, listed_as):
    dataset = tiny(IssuerOfPatientID="NORTH")

    class MixedUpArchive:
        def fetch(self, instance):
            return dataset

    with pytest.raises(RefusedError):
        reader.read_study(MixedUpArchive(), [replace(describe(dataset), **listed_as)], None)
