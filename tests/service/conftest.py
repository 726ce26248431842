import pytest

from radrelay.demo.receiver import mllp_receiver
from radrelay.demo.service import free_port
from tests.support.service import Service, mllp_destination


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """One service for all tests that do not break it. Each uses patients of its own."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "images").mkdir()
    with mllp_receiver() as ehr, mllp_receiver() as trial:
        destinations = [
            mllp_destination("dead", free_port()),
            mllp_destination("ehr", ehr.port),
            mllp_destination("trial", trial.port, ["lesions"], production=False),
        ]
        settings = {"image_dir": folder / "images", "study_quiet_seconds": 1, "max_message_bytes": 4_000_000}
        with Service(folder, destinations=destinations, **settings) as service:
            service.images, service.ehr, service.trial = folder / "images", ehr, trial
            yield service
