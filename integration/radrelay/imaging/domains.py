"""The kinds of image that can be told apart, from `mappings/imaging/domains.toml`."""

from pydantic import BaseModel

from radrelay.core.mappings import Mappings
from radrelay.vocabulary import Phrases, load

DOMAINS_FILE = "imaging/domains.toml"


class Domain(BaseModel, extra="forbid"):
    prompts: Phrases
    modalities: Phrases
    body_parts: Phrases = []
    """Empty where any will do."""
    frontal: bool = False


class Domains(BaseModel, extra="forbid"):
    other_prompts: Phrases
    """Of pictures that belong to no domain."""
    domain: dict[str, Domain]


def read_domains(mappings: Mappings) -> Domains:
    return load(mappings, DOMAINS_FILE, Domains)
