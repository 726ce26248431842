"""Probes and metrics."""

from collections.abc import Callable, Iterator
from typing import get_args

import sqlalchemy as sa
from flask import Blueprint, Response, jsonify
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily

from radrelay.store import jobs, results
from radrelay.store.database import Database

PROBES = ("monitoring.health", "monitoring.ready")


class _Backlog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauge = GaugeMetricFamily("radrelay_jobs", "Jobs by queue and state", labels=("queue", "state"))
        with self._database.read() as connection:
            for queue, table in jobs.QUEUES.items():
                counts = jobs.counts(connection, table)
                for state in get_args(jobs.State):
                    gauge.add_metric((queue, state), counts.get(state, 0))
            withheld = sum(len(result.withheld) for _, result in results.awaiting_review(connection))
        yield gauge
        yield GaugeMetricFamily("radrelay_lesions_awaiting_review", "Disputed lesions kept out of the EHR", withheld)


def monitoring_blueprint(database: Database, worker_is_ready: Callable[[], bool]) -> Blueprint:
    blueprint = Blueprint("monitoring", __name__)
    registry = CollectorRegistry()
    registry.register(_Backlog(database))

    @blueprint.get("/health")
    def health() -> Response:
        return jsonify(status="up")

    @blueprint.get("/ready")
    def ready() -> tuple[Response, int]:
        with database.read() as connection:
            connection.execute(sa.select(1))
        return (jsonify(status="ready"), 200) if worker_is_ready() else (jsonify(status="worker starting"), 503)

    @blueprint.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)

    return blueprint
