"""radrelay's API inside another Flask app."""

import os
from functools import cache
from pathlib import Path
from typing import cast

from flask import Blueprint
from werkzeug.local import LocalProxy

from radrelay.core.errors import ConfigurationError
from radrelay.intake.receiver import Receiver
from radrelay.settings import Settings, load_settings, reveal
from radrelay.store.database import Database
from radrelay.store.inbox import InboxWriter
from radrelay.web.app import api_blueprint


def create_blueprint(settings: Settings | None = None) -> Blueprint:
    """The HTTP API, to register under any prefix. By default it reads the same settings as `radrelay serve`.

        app.register_blueprint(create_blueprint(), url_prefix="/radiology")

    It stores the events that it is sent. `radrelay serve`, on the same database, turns them into results.
    """
    settings = settings or load_settings()
    token = reveal(settings.api_token)
    if not token:
        raise ConfigurationError("Set api_token: inside another app, radrelay does not generate one.")
    database = Database(settings)
    if database.is_missing:
        # The host's umask may let others read what it creates.
        file = Path(str(database.url.database))
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
    database.migrate()

    # A WSGI server may fork after this call, and neither a thread nor a connection survives that.
    @cache
    def inbox_of(_process: int) -> InboxWriter:
        return InboxWriter(database)

    inbox = cast(InboxWriter, LocalProxy(lambda: inbox_of(os.getpid())))
    blueprint = api_blueprint(settings, database, Receiver(inbox, settings), token)
    database.close()
    return blueprint
