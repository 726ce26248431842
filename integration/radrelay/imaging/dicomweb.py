"""A DICOMweb archive as an image source: QIDO-RS to search and WADO-RS to retrieve (PS3.18 10.6 and 10.4).

dicomweb-client is not used because it follows redirects and reads replies of any size.
"""

import json
import re
import time
from email.message import Message
from io import BytesIO
from typing import Any
from urllib.parse import urlencode

import requests
from pydicom import Dataset
from pydicom.tag import Tag

from radrelay.connections import direct_session
from radrelay.core.errors import MalformedInputError, RefusedError, TemporaryError
from radrelay.core.readings import Instance
from radrelay.imaging.dicom import INSTANCE_KEYWORDS, check_size, describe, read_dataset

SILENCE_SECONDS = 30
REPLY_SECONDS = 300
MAX_MATCHES = 50_000

_TAGS = [f"{Tag(keyword):08X}" for keyword in INSTANCE_KEYWORDS]
_UID = re.compile(r"[0-9]+(\.[0-9]+)*")
_Match = dict[str, Any]


class DicomWebSource:
    def __init__(self, url: str, token: str | None = None) -> None:
        """`url` is the service's base, the part before `/studies`."""
        self._url = url.rstrip("/")
        self._session = direct_session(token)
        # Archives take longer to compress an image than to send it.
        self._session.headers["Accept-Encoding"] = "identity"

    def find(self, *, study_uid: str | None, accession: str | None) -> list[Instance]:
        if study_uid:
            field, wanted, query = "study_uid", study_uid, {"StudyInstanceUID": _checked(study_uid)}
        elif accession:
            # QIDO cannot escape its wildcard and list characters, and Orthanc 1.10 does not undo percent-encoding.
            # So any unusual character is searched for as "any one character", and the matches are filtered here.
            pattern = re.sub(r"[^A-Za-z0-9._/:-]", "?", accession)
            field, wanted, query = "accession", accession, {"AccessionNumber": pattern}
        else:
            return []
        instances = [
            # Not every archive repeats the study's attributes with each instance.
            _describe(study | match)
            for study in self._search("studies", query)
            if getattr(listed := _describe(study), field) == wanted
            for match in self._search(f"studies/{_checked(listed.study_uid)}/instances", {})
        ]
        return [instance for instance in dict.fromkeys(instances) if getattr(instance, field) == wanted]

    def fetch(self, instance: Instance) -> Dataset:
        study, series, sop = (_checked(uid) for uid in (instance.study_uid, instance.series_uid, instance.sop_uid))
        # Any transfer syntax: an archive may be unable to convert what it stores.
        accept = 'multipart/related; type="application/dicom"; transfer-syntax=*'
        content_type, body = self._get(f"studies/{study}/series/{series}/instances/{sop}", accept)
        return read_dataset(BytesIO(_first_part(content_type, body)))

    def _search(self, path: str, query: dict[str, str]) -> list[_Match]:
        """Archives cap a page as they please, not always saying so. Hence this asks until nothing new comes."""
        matches: dict[str, _Match] = {}
        offset = 0
        while offset <= MAX_MATCHES:
            parameters = {**query, "includefield": ",".join(_TAGS), "offset": offset}
            page = self._page(f"{path}?{urlencode(parameters, safe=',?/:')}")
            known = len(matches)
            matches.update((json.dumps(match), match) for match in page)
            if len(matches) == known:
                return list(matches.values())
            offset += len(page)
        raise RefusedError(f"The DICOMweb archive lists more than {MAX_MATCHES:,} matches for one study.")

    def _page(self, path: str) -> list[_Match]:
        try:
            _, body = self._get(path, "application/dicom+json")
            return [
                {tag: match[tag] for tag in _TAGS if "Value" in match.get(tag, {})}
                for match in json.loads(body or "[]")
            ]
        except (MalformedInputError, ValueError, TypeError, AttributeError, RecursionError) as error:
            raise _not_dicomweb() from error

    def _get(self, path: str, accept: str) -> tuple[str, bytearray]:
        deadline = time.monotonic() + REPLY_SECONDS
        body = bytearray()
        try:
            with self._session.get(
                f"{self._url}/{path}",
                headers={"Accept": accept},
                timeout=SILENCE_SECONDS,
                allow_redirects=False,
                stream=True,
            ) as response:
                _check_status(response.status_code, names_resource=path.startswith("studies/"))
                for chunk in response.iter_content(2**16):
                    body += chunk
                    check_size(len(body))
                    if time.monotonic() > deadline:
                        raise requests.Timeout
                return response.headers.get("Content-Type", ""), body
        except requests.RequestException as error:
            raise TemporaryError(f"The DICOMweb archive did not answer ({type(error).__name__}).") from error


def _check_status(status: int, *, names_resource: bool) -> None:
    answered = f"The DICOMweb archive answered HTTP {status}"
    if status in (401, 403):
        raise RefusedError(f"{answered}. Check its token.")
    # What was listed a moment ago and is now missing is being moved or replaced.
    if status >= 500 or status in (408, 429) or (status == 404 and names_resource):
        raise TemporaryError(f"{answered}.")
    if status not in (200, 204):
        raise RefusedError(f"{answered}. Check its URL; redirects are not followed.")


def _checked(uid: str) -> str:
    if not _UID.fullmatch(uid):
        raise RefusedError("A DICOM UID holds something other than digits and dots, so it cannot be looked up.")
    return uid


def _describe(match: _Match) -> Instance:
    try:
        return describe(Dataset.from_json(match))
    except (ValueError, TypeError, LookupError) as error:
        raise _not_dicomweb() from error


def _first_part(content_type: str, body: bytearray) -> bytearray:
    header = Message()
    header["Content-Type"] = content_type
    if header.get_content_type() == "application/dicom":
        return body
    boundary = header.get_boundary()
    if not boundary:
        raise _not_dicomweb()
    delimiter = b"--" + boundary.encode()
    start = body.find(b"\r\n\r\n", body.find(delimiter))
    end = body.find(b"\r\n" + delimiter, start)
    if start < 0 or end < 0:
        raise TemporaryError("The DICOMweb archive's reply was cut off.")
    return body[start + 4 : end]


def _not_dicomweb() -> RefusedError:
    return RefusedError("The archive's reply is not valid DICOMweb. Check its URL.")
