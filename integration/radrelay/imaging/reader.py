"""Reads a file or a study: decode, identify the domain, hear the header, and run the model that covers it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path

from pydicom import Dataset

from radrelay.core.errors import MalformedInputError
from radrelay.core.readings import Instance, Reading
from radrelay.imaging.coverage import age_years, contradicts, names_other_view, unfit_for_reading
from radrelay.imaging.dicom import frame_count, text
from radrelay.imaging.files import open_file
from radrelay.imaging.lineup import Lineup
from radrelay.imaging.pixels import Picture, dicom_picture
from radrelay.imaging.selection import UNCOVERED, select
from radrelay.imaging.sources import ImageSource, fetch_checked
from radrelay.imaging.volumes import volume

Series = Callable[[], Iterable[Dataset]]


class ImageReader:
    """Safe to use from several threads."""

    def __init__(self, lineup: Lineup) -> None:
        self.lineup = lineup

    def read_file(self, path: Path, *, heat_maps: bool = True) -> Reading:
        try:
            picture, header = open_file(path, self.lineup.least_side)
            series = (lambda: [header]) if frame_count(header) > 1 else None
            return self._read(picture, header, None, series, heat_maps)
        except MalformedInputError as error:
            return _failure(error)

    def read_study(
        self, source: ImageSource, instances: Sequence[Instance], birth_date: date | None
    ) -> tuple[Reading, ...]:
        """A Reading for each image or series fetched, and one for each reason that others were not. Never empty."""
        chosen = select(instances, self._modalities(volumes=False), self._modalities(volumes=True))
        readings = [self._read_listed(source, [image], birth_date) for image in chosen.images]
        readings += [self._read_listed(source, series, birth_date) for series in chosen.series]
        if not readings and (not chosen.passed_over or UNCOVERED in chosen.passed_over):
            return (Reading(None, not_analysed="no model covers this kind of study"),)
        return (*readings, *(Reading(None, not_analysed=reason) for reason in chosen.passed_over))

    def _modalities(self, *, volumes: bool) -> set[str]:
        domains = (name for name, spec in self.lineup.specs.items() if bool(spec.input.slices) == volumes)
        return {modality.upper() for name in domains for modality in self.lineup.domains.domain[name].modalities}

    def _read_listed(self, source: ImageSource, listed: Sequence[Instance], birth_date: date | None) -> Reading:
        """The rest of a series is downloaded only if nothing in its first image rules it out."""
        try:
            first = fetch_checked(source, listed[0])
            picture = dicom_picture(first, self.lineup.least_side)
            rest = map(partial(fetch_checked, source), listed[1:])
            is_series = len(listed) > 1 or frame_count(first) > 1
            series = (lambda: chain([first], rest)) if is_series else None
            reading = self._read(picture, first, birth_date, series, heat_maps=True)
        except MalformedInputError as error:
            reading = _failure(error)
        return replace(reading, sop_uid=listed[0].sop_uid)

    def _read(
        self, picture: Picture | None, header: Dataset, birth_date: date | None, series: Series | None, heat_maps: bool
    ) -> Reading:
        lineup = self.lineup
        if picture is None:
            return Reading(None, not_analysed="the DICOM object is not an image")
        unfit = unfit_for_reading(header)
        stack = None
        if series and not unfit and self._may_be_covered_volume(header):
            stack = volume(series(), lineup.least_side)
            picture = stack.slices[len(stack.slices) // 2]
        domain = lineup.identifier().identify(picture)
        if domain is None:
            return Reading(None, not_analysed="the picture is of no kind that the models know")
        if contradicts(header, lineup.domains.domain[domain]):
            return Reading(None, not_analysed="the DICOM modality or body part does not match the picture")
        if lineup.domains.domain[domain].frontal and names_other_view(header):
            return Reading(None, not_analysed="the DICOM header gives a view that is not frontal")
        if unfit or not (spec := lineup.specs.get(domain)):
            return Reading(domain, not_analysed=unfit or UNCOVERED)
        age = age_years(header, birth_date)
        if age is not None and age < spec.min_age_years:
            return Reading(domain, not_analysed=f"the model does not cover patients under {spec.min_age_years}")
        if not spec.input.slices:
            if series:
                return Reading(domain, not_analysed="the model does not cover multi-frame images")
            source = text(header, "SOPInstanceUID") or None, None
            return lineup.model(domain).read([picture], [source] if heat_maps else None)
        if stack is None:
            return Reading(domain, not_analysed="the model needs a whole series, and this is one slice")
        if spec.plane and stack.plane != spec.plane:
            return Reading(domain, not_analysed=f"the model covers only {spec.plane} series")
        if 2 * len(stack.slices) < spec.input.slices:
            return Reading(domain, not_analysed="the series has too few slices for the model")
        return lineup.model(domain).read(stack.slices, stack.sources if heat_maps else None)

    def _may_be_covered_volume(self, header: Dataset) -> bool:
        domains = (self.lineup.domains.domain[name] for name, spec in self.lineup.specs.items() if spec.input.slices)
        return any(not contradicts(header, domain) for domain in domains)


def _failure(error: MalformedInputError) -> Reading:
    return Reading(None, not_analysed=str(error), failed=True)
