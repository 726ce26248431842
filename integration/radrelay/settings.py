"""Settings, from `radrelay.toml` and from `RADRELAY_*` variables, which win."""

import os
import tomllib
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self
from zoneinfo import ZoneInfo

from platformdirs import user_data_path
from pydantic import (
    AnyUrl,
    BaseModel,
    ConfigDict,
    DirectoryPath,
    Field,
    FilePath,
    HttpUrl,
    IPvAnyNetwork,
    SecretStr,
    UrlConstraints,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from radrelay.core.errors import ConfigurationError
from radrelay.core.identity import Authorities, Authority
from radrelay.core.mappings import Mappings
from radrelay.core.results import Result, ResultKind
from radrelay.fhir.credentials import Credentials
from radrelay.fhir.watched import Criteria

if TYPE_CHECKING:
    from radrelay.fhir.client import FhirClient
    from radrelay.imaging.packs import Pack
    from radrelay.imaging.reader import ImageReader
    from radrelay.imaging.sources import ImageSource
    from radrelay.llm.chat import ChatClient

Port = Annotated[int, Field(ge=1, le=65535)]
Seconds = Annotated[float, Field(ge=0)]
_DAY_SECONDS = 24 * 3600


class Destination(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = Field(pattern=r"^[\w.-]{1,64}$")
    url: Annotated[AnyUrl, UrlConstraints(allowed_schemes=["http", "https", "mllp", "mllps"], host_required=True)]
    results: frozenset[ResultKind]
    production: bool = True
    token: SecretStr | None = None
    auth: Credentials | None = None
    application: str = ""
    facility: str = ""
    status: Literal["P", "R"] = "P"
    ca: FilePath | None = None
    certificate: FilePath | None = None
    key: FilePath | None = None

    @property
    def is_mllp(self) -> bool:
        return self.url.scheme in ("mllp", "mllps")

    @model_validator(mode="after")
    def _fits_its_url(self) -> Self:
        if (self.ca or self.certificate or self.key) and self.url.scheme != "mllps":
            raise ValueError("ca, certificate and key are for an mllps url")
        if self.key and not self.certificate:
            raise ValueError("key needs certificate")
        if self.token and self.auth:
            raise ValueError("set token or auth, not both")
        if self.is_mllp and (self.token or self.auth):
            raise ValueError("token and auth are for a FHIR url")
        if self.is_mllp and not self.url.port:
            raise ValueError("an MLLP url needs a port, as in mllp://mirth.example.org:6661")
        return self

    def takes(self, result: Result) -> bool:
        return result.kind in self.results and not (result.test and self.production)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RADRELAY_", env_ignore_empty=True, env_nested_delimiter="__", extra="forbid"
    )

    data_dir: Path = user_data_path("radrelay")
    database_url: SecretStr | None = None
    mappings_dir: DirectoryPath | None = None
    organization: str = Field("radrelay", min_length=1)
    timezone: ZoneInfo | None = None

    http_host: IPv4Address | IPv6Address = IPv4Address("127.0.0.1")
    http_port: Port = 8575
    public_url: HttpUrl | None = None
    api_token: SecretStr | None = None
    mllp_host: IPv4Address | IPv6Address = IPv4Address("127.0.0.1")
    mllp_port: Port = 2575
    mllp_allow: tuple[IPvAnyNetwork, ...] = ()
    mllp_certificate: FilePath | None = None
    mllp_key: FilePath | None = None
    mllp_client_ca: FilePath | None = None
    max_message_bytes: int = Field(32 << 20, ge=1024)

    fhir_url: HttpUrl | None = None
    fhir_token: SecretStr | None = None
    fhir_auth: Credentials | None = None
    fhir_hook_token: SecretStr | None = None
    fhir_watch: tuple[Criteria, ...] | None = None
    fhir_poll_seconds: float = Field(60, ge=0, le=_DAY_SECONDS)
    fhir_poll_overlap_seconds: float = Field(300, ge=1, le=_DAY_SECONDS)

    image_dir: Path | None = None
    dicomweb_url: HttpUrl | None = None
    dicomweb_token: SecretStr | None = None
    study_quiet_seconds: Seconds = 30
    study_wait_seconds: Seconds = 6 * 3600

    packs: tuple[str, ...] = ("starter",)
    packs_dir: Path = user_data_path("radrelay-packs")
    device: Literal["cpu", "cuda"] = "cpu"
    prob2text: Literal["P1", "P2", "P3"] = "P3"

    llm_url: HttpUrl | None = None
    llm_model: str | None = None
    llm_api_key: SecretStr | None = None
    llm_timeout_seconds: float = Field(120, gt=0)

    authorities: tuple[Authority, ...] = ()
    destinations: tuple[Destination, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.mllp_host.is_loopback and not (self.mllp_allow or self.mllp_client_ca):
            raise ValueError("MLLP has no login, so an mllp_host beyond loopback needs mllp_allow or mllp_client_ca")
        if (self.mllp_key or self.mllp_client_ca) and not self.mllp_certificate:
            raise ValueError("mllp_key and mllp_client_ca need mllp_certificate")
        if self.fhir_token and self.fhir_auth:
            raise ValueError("set fhir_token or fhir_auth, not both")
        if self.fhir_hook_token and self.fhir_hook_token == self.api_token:
            raise ValueError("fhir_hook_token is stored on the FHIR server, so it must not be api_token")
        if self.image_dir and self.dicomweb_url:
            raise ValueError("set image_dir or dicomweb_url, not both")
        if self.llm_url and not self.llm_model:
            raise ValueError("llm_url needs llm_model")
        if len({destination.name for destination in self.destinations}) < len(self.destinations):
            raise ValueError("each destination needs a name of its own")
        return self

    @property
    def mappings(self) -> Mappings:
        return Mappings(self.mappings_dir)

    @property
    def rules_dir(self) -> Path:
        return self.data_dir / "rules"

    @property
    def authority_map(self) -> Authorities:
        return Authorities(self.authorities)

    @property
    def polls(self) -> bool:
        return bool(self.fhir_url and self.fhir_poll_seconds)

    @property
    def watched(self) -> tuple[str, ...]:
        if self.fhir_watch is not None:
            return tuple(dict.fromkeys(self.fhir_watch))
        return ("DiagnosticReport", "Patient", *(["ImagingStudy"] if self.image_dir or self.dicomweb_url else []))

    def is_source(self, destination: Destination) -> bool:
        """Whether it is the server that FHIR events come from."""
        return str(destination.url).rstrip("/") == str(self.fhir_url).rstrip("/")

    def source_client(self) -> "FhirClient | None":
        if not self.fhir_url:
            return None
        from radrelay.fhir.client import FhirClient

        return FhirClient(str(self.fhir_url), reveal(self.fhir_token), self.fhir_auth, self.max_message_bytes)

    def destination_client(self, destination: Destination) -> "FhirClient":
        """The source's credentials serve a destination at the same URL that has none of its own."""
        from radrelay.fhir.client import FhirClient

        token, auth = destination.token, destination.auth
        if self.is_source(destination) and not (token or auth):
            token, auth = self.fhir_token, self.fhir_auth
        return FhirClient(str(destination.url), reveal(token), auth, self.max_message_bytes)

    def image_reader(self, first: "Pack | None" = None) -> "ImageReader":
        """`first` takes precedence over the packs in use."""
        from radrelay.imaging.domains import read_domains
        from radrelay.imaging.lineup import Lineup
        from radrelay.imaging.packs import find_pack
        from radrelay.imaging.reader import ImageReader

        packs = [*filter(None, [first]), *(find_pack(name, self.packs_dir) for name in self.packs)]
        return ImageReader(Lineup(packs, read_domains(self.mappings), self.device))

    def image_source(self) -> "ImageSource | None":
        from radrelay.imaging.dicomweb import DicomWebSource
        from radrelay.imaging.folder import FolderSource

        if self.dicomweb_url:
            return DicomWebSource(str(self.dicomweb_url), reveal(self.dicomweb_token))
        return FolderSource(self.image_dir) if self.image_dir else None

    def chat_client(self) -> "ChatClient | None":
        if not (self.llm_url and self.llm_model):
            return None
        from radrelay.llm.chat import ChatClient

        return ChatClient(str(self.llm_url), self.llm_model, reveal(self.llm_api_key), self.llm_timeout_seconds)


def reveal(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None


def load_settings() -> Settings:
    """Reads the file that RADRELAY_CONFIG names, else `radrelay.toml` in this folder if there is one."""
    named = os.environ.get("RADRELAY_CONFIG")
    path = Path(named or "radrelay.toml")
    try:
        from_file = tomllib.loads(path.read_text(encoding="utf-8-sig")) if named or path.exists() else {}
        from_variables = EnvSettingsSource(Settings)()
        # So that a table's secret can be in a variable, and the rest of it in the file.
        tables = {
            key: from_file[key] | value
            for key, value in from_variables.items()
            if isinstance(value, dict) and isinstance(from_file.get(key), dict)
        }
        return Settings(**(from_file | from_variables | tables))
    except ValidationError as error:
        # Pydantic's own message would repeat the values, secrets among them.
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'settings'}: {fault['msg']}" for fault in error.errors())
        raise ConfigurationError("Check the settings. " + "; ".join(faults)) from error
    except SettingsError as error:
        raise ConfigurationError(f"Check the settings: {error}. A list in a variable is written as JSON.") from error
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise ConfigurationError(f"{path} cannot be read as TOML in UTF-8: {error}") from error
