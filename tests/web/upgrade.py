"""A database as migration 0002 left it, upgraded by a start of the API."""

import json
from contextlib import closing
from importlib.resources import files

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from radrelay.settings import Settings
from radrelay.store.database import Database
from tests.web.harness import LONG_AXIS, Api, concept, measured, observation

COUNT = 520  # more than one batch


def check_upgrade(folder, database_url=None):
    (folder / "data").mkdir()
    with closing(Database(Settings(data_dir=folder / "data", database_url=database_url))) as old, old.write() as db:
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", str(files("radrelay.migrations")))
        command.upgrade(config, "0002")
        details = {"date": "2026-01-05", "bodySite": concept("rul")}
        stored = [observation(f"o{n}", component=[measured(LONG_AXIS, n)], **details) for n in range(COUNT)]
        stored[-1]["status"] = "entered-in-error"
        rows = [{"id": item["id"], "body": json.dumps(item)} for item in stored]
        db.execute(sa.text("insert into resources (type, fhir_id, body) values ('Observation', :id, :body)"), rows)
        for token in ("'patient.identifier', 'second-id', 'OTHER'", "'status', 'preliminary', ''"):
            db.execute(sa.text(f"insert into resource_tokens select id, {token} from resources"))
    with closing(Api(folder, database_url=database_url)) as api:
        query = "patient.identifier=OTHER|second-id&body-site=rul&date=2026&_lastUpdated=gt2025&_sort=date"
        assert api.ids("Observation", f"{query}&component-code-value-quantity={LONG_AXIS}$ge517") == ["o517", "o518"]
        api.store(observation("o1", 2))
        assert api.ids("Observation", "patient.identifier=2") == ["o1"]
        assert api.get("/fhir/Observation", "body-site=rul&_summary=count")["total"] == COUNT - 2
