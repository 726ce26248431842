from contextlib import closing
from importlib.resources import files

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from radrelay.settings import Settings
from radrelay.store import jobs
from radrelay.store.database import Database
from radrelay.store.tables import facts, inbox
from tests.support.messages import MRN_SYSTEM, adt, diagnostic_report
from tests.support.relay import Relay


def test_a_merge_that_an_older_database_passed_over_is_applied(tmp_path, own_relay):
    subject = {"reference": "Patient/x", "identifier": {"system": MRN_SYSTEM, "value": "100"}}
    own_relay.configure(authorities=[{"name": "HOSP", "fhir_system": MRN_SYSTEM}])
    own_relay.receive(diagnostic_report(subject=subject))
    (fact,) = own_relay.rows(sa.select(facts))

    (folder := tmp_path / "older").mkdir()
    with closing(Database(Settings(data_dir=folder, database_url=None))) as older, older.write() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(files("radrelay.migrations")))
        command.upgrade(config, "0002")
        passed_over = jobs.new("ignored", "Patient updates and merges are not applied.")
        connection.execute(
            inbox.insert(), passed_over | {"format": "hl7", "digest": "1", "body": adt("A40", "200", "100").encode()}
        )
        connection.execute(facts.insert(), fact._asdict())
    with closing(Relay(folder)) as upgraded:
        upgraded.work_off()
        assert upgraded.sizes("HOSP|200") == [4, 8]
        assert upgraded.rows("select key from fact_keys where fact_id = 1") == [("Patient/x",)]
