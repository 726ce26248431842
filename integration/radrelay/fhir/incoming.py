"""The few elements that we read of other systems' resources. Any others are ignored, so vendor extras do no harm."""

from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from radrelay.core.errors import MalformedInputError

Json = dict[str, Any]


def _moment(value: object) -> object:
    if not isinstance(value, str):
        raise ValueError("a FHIR date or time is a string")
    # FHIR allows a bare year or month, which dates nothing of ours.
    return datetime.fromisoformat(value) if len(value) > len("2020-01") else None


Moment = Annotated[datetime | None, BeforeValidator(_moment)]


class Element(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        """FHIR forbids a null, but many serialisers write one for an absent element."""
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


class Coding(Element):
    system: str = ""
    code: str = ""
    display: str = ""


class CodeableConcept(Element):
    coding: list[Coding] = []
    text: str = ""

    @property
    def codes(self) -> list[str]:
        return [coding.code for coding in self.coding]

    @property
    def words(self) -> str:
        return self.text or next((coding.display for coding in self.coding if coding.display), "")


class Identifier(Element):
    use: str = ""
    type: CodeableConcept | None = None
    system: str = ""
    value: str = ""

    @property
    def kinds(self) -> list[str]:
        return self.type.codes if self.type else []


class Reference(Element):
    reference: str = ""
    identifier: Identifier | None = None


class Attachment(Element):
    content_type: str = ""
    data: str = ""
    url: str = ""


class Meta(Element):
    last_updated: Moment = None
    security: list[Coding] = []
    tag: list[Coding] = []


class Narrative(Element):
    div: str = ""


class Period(Element):
    start: Moment = None


class HumanName(Element):
    use: str = ""
    family: str = ""
    given: list[str | None] = []


class Resource(Element):
    resource_type: str
    id: str = ""
    meta: Meta | None = None
    contained: list[Json] = []


class Identified(Resource):
    identifier: list[Identifier] = []


class Patient(Identified):
    name: list[HumanName] = []
    birth_date: Moment = None
    gender: str = ""


class AboutPatient(Identified):
    subject: Reference | None = None
    based_on: list[Reference] = []


class DiagnosticReport(AboutPatient):
    status: Literal[
        "registered",
        "partial",
        "preliminary",
        "modified",
        "final",
        "amended",
        "corrected",
        "appended",
        "cancelled",
        "entered-in-error",
        "unknown",
    ]
    category: list[CodeableConcept] = []
    code: CodeableConcept | None = None
    effective_date_time: Moment = None
    effective_period: Period | None = None
    issued: Moment = None
    imaging_study: list[Reference] = []
    result: list[Reference] = []
    presented_form: list[Attachment] = []
    conclusion: str = ""
    text: Narrative | None = None


class ImagingStudy(AboutPatient):
    status: Literal["registered", "available", "cancelled", "entered-in-error", "unknown"]
    started: Moment = None
    number_of_instances: int | None = None
    description: str = ""
    procedure_code: list[CodeableConcept] = []


class ServiceRequest(AboutPatient):
    status: str
    category: list[CodeableConcept] = []
    code: CodeableConcept | None = None
    occurrence_date_time: Moment = None


class Content(Element):
    attachment: Attachment


class Context(Element):
    period: Period | None = None


class DocumentReference(AboutPatient):
    status: Literal["current", "superseded", "entered-in-error"]
    doc_status: str = ""
    type: CodeableConcept | None = None
    category: list[CodeableConcept] = []
    date: Moment = None
    content: list[Content] = []
    context: Context | None = None


class Observation(Resource):
    value_string: str = ""


class Request(Element):
    method: str = ""
    url: str = ""


class Entry(Element):
    full_url: str = ""
    resource: Json | None = None
    request: Request | None = None


class Bundle(Resource):
    entry: list[Entry] = []


class Parameter(Element):
    name: str = ""
    value_reference: Reference | None = None
    part: list["Parameter"] = []


class NotificationEvent(Element):
    focus: Reference | None = None


class SubscriptionStatus(Resource):
    """As R4B and R5 have it, or as the Parameters of the R4 backport."""

    notification_event: list[NotificationEvent] = []
    parameter: list[Parameter] = []

    @property
    def focuses(self) -> list[str]:
        backported = [part.value_reference for event in self.parameter for part in event.part if part.name == "focus"]
        return [focus.reference for focus in (*backported, *(e.focus for e in self.notification_event)) if focus]


E = TypeVar("E", bound=Element)


def parse(model: type[E], resource: object) -> E:
    try:
        return model.model_validate(resource)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, (model.__name__, *first["loc"])))
        raise MalformedInputError(f"{place}: {first['msg']}.") from error
