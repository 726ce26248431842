"""The ways of signing in to a FHIR server, as the settings give them."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, FilePath, HttpUrl, SecretStr


class _Method(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Basic(_Method):
    method: Literal["basic"]
    username: str
    password: SecretStr


class _OAuth(_Method):
    client_id: str
    token_url: HttpUrl | None = None


class ClientCredentials(_OAuth):
    method: Literal["client_credentials"]
    client_secret: SecretStr
    secret_in: Literal["header", "body"] = "header"
    scope: str | None = None


class BackendServices(_OAuth):
    method: Literal["smart"]
    private_key: FilePath
    key_id: str
    jwks_url: HttpUrl | None = None
    scope: str


Credentials = Annotated[Basic | ClientCredentials | BackendServices, Field(discriminator="method")]
