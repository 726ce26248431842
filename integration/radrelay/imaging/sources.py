"""Where a study's images come from."""

from typing import Protocol

from pydicom import Dataset

from radrelay.core.readings import Instance


class ImageSource(Protocol):
    """Safe to use from several threads.

    Both methods raise TemporaryError while the archive is out of reach, and RefusedError where it turns us away.
    """

    def find(self, *, study_uid: str | None, accession: str | None) -> list[Instance]:
        """The instances with exactly this study UID or, given none, this accession. Empty until some have arrived."""

    def fetch(self, instance: Instance) -> Dataset:
        """The whole object. Raises MalformedInputError where it is damaged or too large."""
