"""Which of a study's objects are worth downloading, going by the archive's listing alone."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from pydicom.uid import UID

from radrelay.core.readings import Instance

MAX_IMAGES_A_STUDY = 16
MAX_SERIES_A_STUDY = 16
UNCOVERED = "no model covers this kind of image"
SECONDARY_CAPTURE = "a secondary capture is not an original image"

_NON_IMAGE_MODALITIES = frozenset({"SR", "PR", "KO", "DOC"})
_SECONDARY_CAPTURE_CLASS = "1.2.840.10008.5.1.4.1.1.7"


@dataclass(slots=True)
class Selection:
    images: list[Instance] = field(default_factory=list)
    series: list[list[Instance]] = field(default_factory=list)
    """For models that take a volume."""
    passed_over: list[str] = field(default_factory=list)
    """Each distinct reason."""


def select(
    instances: Iterable[Instance], image_modalities: Collection[str], volume_modalities: Collection[str]
) -> Selection:
    """In an order that does not depend on the archive."""
    images, series, reasons = [], defaultdict(list), []
    for instance in sorted(filter(_is_image, instances), key=lambda each: (each.series_uid, each.sop_uid)):
        if is_secondary_capture(instance.sop_class):
            reasons.append(SECONDARY_CAPTURE)
        elif instance.modality in volume_modalities:
            series[instance.series_uid].append(instance)
        elif instance.modality in image_modalities:
            images.append(instance)
        else:
            reasons.append(UNCOVERED)
    if len(images) > MAX_IMAGES_A_STUDY:
        reasons.append(f"only {MAX_IMAGES_A_STUDY} of the study's {len(images)} images were read")
    if len(series) > MAX_SERIES_A_STUDY:
        reasons.append(f"only {MAX_SERIES_A_STUDY} of the study's {len(series)} series were read")
    return Selection(images[:MAX_IMAGES_A_STUDY], [*series.values()][:MAX_SERIES_A_STUDY], [*dict.fromkeys(reasons)])


def is_secondary_capture(sop_class: str) -> bool:
    """The multi-frame classes lie below the single-frame one (PS3.4 B.5)."""
    return f"{sop_class}.".startswith(f"{_SECONDARY_CAPTURE_CLASS}.")


def _is_image(instance: Instance) -> bool:
    keyword = UID(instance.sop_class).keyword
    return instance.modality not in _NON_IMAGE_MODALITIES and (not keyword or "Image" in keyword)
