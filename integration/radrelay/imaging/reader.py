"""Reads a file or a study: decode, identify the domain, and score what a model covers."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from importlib.resources import files
from pathlib import Path

from pydicom import Dataset
from pydicom.misc import is_dicom

from radrelay.core.errors import MalformedInputError, RefusedError
from radrelay.core.readings import Instance, Reading
from radrelay.imaging.coverage import UNSPECIFIC_MODALITIES, age_years, contradicts, names_other_view
from radrelay.imaging.dicom import check_size, describe, read_dataset
from radrelay.imaging.manifest import read_manifest
from radrelay.imaging.pack import Pack
from radrelay.imaging.pixels import dicom_pixels, frame_count, picture_pixels
from radrelay.imaging.preprocess import Pixels
from radrelay.imaging.sources import ImageSource

MAX_IMAGES_A_STUDY = 16

_NON_IMAGE_MODALITIES = frozenset({"SR", "PR", "KO", "DOC"})
_UNCOVERED = "no model covers this kind of image"


class ImageReader:
    """Safe to use from several threads."""

    def __init__(self) -> None:
        self._folder = files("radrelay.models").joinpath("starter")
        self._lock = threading.Lock()
        self._pack: Pack | None = None

    def load(self) -> None:
        """Opens the models now rather than at the first image, downloading them if they are not cached."""
        self._loaded()

    def read_file(self, path: Path) -> Reading:
        try:
            return self._read(*_decode_file(path), None)
        except MalformedInputError as error:
            return _failure(str(error))

    def read_study(
        self, source: ImageSource, instances: Sequence[Instance], birth_date: date | None
    ) -> tuple[Reading, ...]:
        """A Reading for each image fetched, and one for each reason that others were not. Never empty."""
        images = [instance for instance in instances if instance.modality not in _NON_IMAGE_MODALITIES]
        candidates = self._candidates(images)
        if not candidates:
            return (Reading(None, not_analysed="no model covers this kind of study"),)
        readings = [self._read_instance(source, instance, birth_date) for instance in candidates[:MAX_IMAGES_A_STUDY]]
        if len(candidates) > MAX_IMAGES_A_STUDY:
            excess = f"only {MAX_IMAGES_A_STUDY} of the study's {len(candidates)} images were read"
            readings.append(Reading(None, not_analysed=excess))
        if len(candidates) < len(images):
            readings.append(Reading(None, not_analysed=_UNCOVERED))
        return tuple(readings)

    def _loaded(self) -> Pack:
        with self._lock:
            self._pack = self._pack or Pack(self._folder)
            return self._pack

    def _candidates(self, images: list[Instance]) -> list[Instance]:
        """The images worth downloading, in an order that does not depend on the archive."""
        manifest = read_manifest(self._folder)
        modalities = manifest.domains[manifest.chest.domain].modalities
        radiographs = [image for image in images if image.modality in modalities]
        # Beside other images, an unspecific one is a dose sheet or a screenshot.
        if not radiographs and all(image.modality in UNSPECIFIC_MODALITIES for image in images):
            radiographs = images
        return sorted(radiographs, key=lambda image: (image.series_uid, image.sop_uid))

    def _read_instance(self, source: ImageSource, instance: Instance, birth_date: date | None) -> Reading:
        try:
            dataset = source.fetch(instance)
            _check_identity(describe(dataset), instance)
            reading = self._read(dicom_pixels(dataset), dataset, birth_date)
        except MalformedInputError as error:
            reading = _failure(str(error))
        return replace(reading, sop_uid=instance.sop_uid)

    def _read(self, pixels: Pixels | None, header: Dataset, birth_date: date | None) -> Reading:
        if pixels is None:
            return Reading(None, not_analysed="the DICOM object is not an image")
        pack = self._loaded()
        chest = pack.manifest.chest
        features = pack.backbone.run(pixels)
        domain = pack.identify(features)
        if domain is None:
            return Reading(None, not_analysed="the image was not recognised as a frontal chest radiograph")
        if contradicts(header, pack.manifest.domains[domain]):
            return Reading(None, not_analysed="the DICOM modality or body part does not match the picture")
        if domain != chest.domain:
            return Reading(domain, not_analysed=_UNCOVERED)
        if names_other_view(header):
            return Reading(None, not_analysed="the DICOM header gives a view that is not frontal")
        if frame_count(header) > 1:
            return Reading(domain, not_analysed="the chest model does not cover multi-frame images")
        age = age_years(header, birth_date)
        if age is not None and age < chest.min_age_years:
            return Reading(domain, not_analysed=f"the chest model does not cover patients under {chest.min_age_years}")
        return Reading(domain, pack.chest_scores(features), pack.producer)


def _decode_file(path: Path) -> tuple[Pixels | None, Dataset]:
    try:
        check_size(path.stat().st_size)
        if not is_dicom(path):
            return picture_pixels(path), Dataset()
    except OSError as error:
        raise MalformedInputError(f"the file cannot be opened ({error.strerror})") from error
    dataset = read_dataset(path)
    return dicom_pixels(dataset), dataset


def _failure(reason: str) -> Reading:
    return Reading(None, not_analysed=reason, failed=True)


def _check_identity(fetched: Instance, listed: Instance) -> None:
    """Clinical rule 8. A missing issuer is no disagreement."""
    issuers = {fetched.issuer, listed.issuer} - {""}
    if fetched.patient_id != listed.patient_id or len(issuers) > 1:
        raise RefusedError("An image's header names another patient than the archive's listing of it.")
    if fetched.sop_uid != listed.sop_uid:
        raise RefusedError("The archive returned another image than the one asked for.")
