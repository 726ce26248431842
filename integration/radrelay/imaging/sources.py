"""Where a study's images come from."""

from typing import Protocol

from pydicom import Dataset

from radrelay.core.errors import RefusedError
from radrelay.core.readings import Instance
from radrelay.imaging.dicom import describe


class ImageSource(Protocol):
    """Safe to use from several threads.

    Both methods raise TemporaryError while the archive is out of reach, and RefusedError where it turns us away.
    """

    def find(self, *, study_uid: str | None, accession: str | None) -> list[Instance]:
        """The instances with exactly this study UID or, given none, this accession. Empty until some have arrived."""

    def fetch(self, instance: Instance) -> Dataset:
        """The whole object. Raises MalformedInputError where it is damaged or too large."""


def fetch_checked(source: ImageSource, listed: Instance) -> Dataset:
    """Clinical rule 8. A missing issuer is no disagreement."""
    dataset = source.fetch(listed)
    fetched = describe(dataset)
    issuers = {fetched.issuer, listed.issuer} - {""}
    if fetched.patient_id != listed.patient_id or len(issuers) > 1:
        raise RefusedError("An image's header names another patient than the archive's listing of it.")
    if fetched.sop_uid != listed.sop_uid:
        raise RefusedError("The archive returned another image than the one asked for.")
    return dataset
