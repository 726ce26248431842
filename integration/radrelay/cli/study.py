"""`radrelay study`: what the service made of a study, and where its models looked."""

from typing import Annotated

import typer

from radrelay.cli.operate import open_database
from radrelay.cli.output import JsonOption, print_json, print_text
from radrelay.cli.readings import HeatMapFolder, HeatMapsOption, print_scores, reading_fields
from radrelay.core.errors import ConfigurationError, MalformedInputError


def study(
    number: Annotated[str, typer.Argument(help="Its accession number or Study Instance UID.")],
    heat_maps: HeatMapsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the scores and the draft of a study that the service has read."""
    from radrelay.core.facts import StudyFact, standing_studies
    from radrelay.core.register import Register
    from radrelay.imaging.overlays import study_overlays
    from radrelay.settings import load_settings
    from radrelay.store import facts

    settings = load_settings()
    with open_database().read() as connection:
        keys = facts.patients_of_exam(connection, number.strip())
        known = facts.of_patients(connection, keys, settings.authority_map).facts
    register = Register(known, settings.authority_map)

    def is_asked(fact: StudyFact) -> bool:
        return number.strip() in (fact.event.exam.accession, fact.event.exam.study_uid)

    if not (found := list(filter(is_asked, standing_studies(known, register.may_be_one).values()))):
        if any(isinstance(fact, StudyFact) and is_asked(fact) for fact in known):
            raise MalformedInputError(f"The study {number} was read, and then cancelled or deleted by its sender.")
        raise MalformedInputError(
            f"No study {number} has been read. If one was announced, it is waiting or parked: `radrelay jobs` says why."
        )
    for fact in found:
        exam, patient, saved = fact.event.exam, register.key(fact.event), []
        if heat_maps:
            if not (source := settings.image_source()):
                raise ConfigurationError("Heat maps are drawn on the archive's images: set image_dir or dicomweb_url.")
            instances = source.find(study_uid=exam.study_uid, accession=None)
            stem = "".join(each if each.isalnum() else "_" for each in exam.accession or exam.study_uid or "")
            saved = HeatMapFolder(heat_maps).save(stem, study_overlays(source, instances, fact.readings))
        if as_json:
            images = [{"sop_uid": reading.sop_uid} | reading_fields(reading) for reading in fact.readings]
            about = {"patient": patient, "accession": exam.accession, "study_uid": exam.study_uid, "images": images}
            print_json(about | {"report": fact.draft.text, "fallback": fact.draft.fallback, "heat_maps": saved})
            continue
        print_text(f"Patient {patient}, accession {exam.accession or 'unknown'}, study {exam.study_uid}\n")
        for reading in fact.readings:
            if reading.scores:
                print_scores(f"Image {reading.sop_uid}", reading)
        print_text("".join([f"\n{fact.draft.text}\n", *(f"\nHeat map: {path}" for path in saved)]))
