"""Times that may be absent, or may have come without a zone."""

from datetime import datetime, tzinfo


def iso(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None


def zoned(moment: datetime | None, zone: tzinfo | None) -> datetime | None:
    """The moment in its own zone, else in `zone`, else in this machine's. None for a placeholder such as year 1."""
    if moment is None or not 1800 < moment.year < 9000:
        return None
    if moment.tzinfo:
        return moment
    return moment.replace(tzinfo=zone) if zone else moment.astimezone()
