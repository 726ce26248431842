"""Reads a file in `mappings/` into a checked shape, so that a site's slip is named at start-up."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, StringConstraints, ValidationError

from radrelay.core.errors import ConfigurationError
from radrelay.core.mappings import Mappings

Phrases = list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]]

Shape = TypeVar("Shape", bound=BaseModel)


def load(mappings: Mappings, name: str, shape: type[Shape]) -> Shape:
    try:
        return shape.model_validate(mappings.toml(name))
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise ConfigurationError(f"The mapping {name} is wrong at {problems}") from error
