import hashlib
import shutil

import pytest

from radrelay.core.errors import ConfigurationError, TemporaryError
from radrelay.models.exports.downloads import published_file

WEIGHTS = bytes(range(256)) * 100
SHA256 = hashlib.sha256(WEIGHTS).hexdigest()
WHOLE = (200, WEIGHTS, {})


@pytest.fixture(autouse=True)
def empty_cache(publisher):
    shutil.rmtree(publisher.cache / "weights", ignore_errors=True)
    publisher.replies.clear()


def cached(publisher):
    return [path for path in publisher.cache.rglob("*") if path.is_file()]


def test_a_redirect_is_followed_and_the_file_is_fetched_once(publisher):
    publisher.replies += [(302, b"", {"Location": "/stored"}), WHOLE, WHOLE]
    assert [published_file(publisher.url, SHA256, None) for _ in range(2)] == [WEIGHTS, WEIGHTS]
    assert publisher.replies == [WHOLE]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((404, b"Not Found", {}), "HTTP 404"),
        ((200, WEIGHTS[:1000], {"Content-Length": len(WEIGHTS)}), "cut short"),
        ((200, b"<html>Sign in to the proxy</html>", {}), "does not have the SHA-256"),
    ],
    ids=["missing", "truncated", "another file"],
)
def test_a_failed_download_leaves_nothing_and_the_next_one_works(publisher, reply, cause):
    publisher.replies += [reply, WHOLE]
    with pytest.raises(TemporaryError, match=f"{cause}.*--weights"):
        published_file(publisher.url, SHA256, None)
    assert cached(publisher) == []
    assert published_file(publisher.url, SHA256, None) == WEIGHTS


def test_a_damaged_cache_is_replaced(publisher):
    publisher.replies += [WHOLE, WHOLE]
    published_file(publisher.url, SHA256, None)
    (path,) = cached(publisher)
    path.write_bytes(WEIGHTS[:-1])
    assert published_file(publisher.url, SHA256, None) == path.read_bytes() == WEIGHTS


def test_a_copy_is_a_file_or_its_folder_and_is_checked_too(publisher, tmp_path):
    with pytest.raises(ConfigurationError, match=r"does not hold weights\.pt"):
        published_file(publisher.url, SHA256, tmp_path)
    (path := tmp_path / "weights.pt").write_bytes(WEIGHTS)
    assert published_file(publisher.url, SHA256, tmp_path) == published_file(publisher.url, SHA256, path) == WEIGHTS
    path.write_bytes(WEIGHTS[:-1])
    with pytest.raises(ConfigurationError, match="not a whole copy"):
        published_file(publisher.url, SHA256, path)
