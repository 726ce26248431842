"""The few elements that we read of other systems' resources. Any others are ignored, so vendor extras do no harm."""

from datetime import datetime
from typing import Annotated, Literal, TypeVar

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from radrelay.core.errors import MalformedInputError
from radrelay.fhir.vocabulary import Json


def _moment(value: object) -> object:
    if not isinstance(value, str):
        raise ValueError("a FHIR date or time is a string")
    # FHIR allows a bare year or month, which dates nothing of ours.
    return datetime.fromisoformat(value) if len(value) > len("2020-01") else None


Moment = Annotated[datetime | None, BeforeValidator(_moment)]
T = TypeVar("T")
OneOrMany = Annotated[list[T], BeforeValidator(lambda given: [given] if isinstance(given, dict) else given)]
"""For an element that repeats in one version of FHIR and not in another."""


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

    @model_validator(mode="before")
    @classmethod
    def _from_any_version(cls, given: object) -> object:
        """Where R4 has a CodeableConcept, R5 may have a CodeableReference; and the other way round, a Coding."""
        if isinstance(given, dict):
            return {"coding": [given]} if "code" in given else given.get("concept") or given
        return given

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
    display: str = ""


class Attachment(Element):
    content_type: str = ""
    data: str = ""
    url: str = ""


class Meta(Element):
    version_id: str = ""
    last_updated: Moment = None
    security: list[Coding] = []
    tag: list[Coding] = []


class Narrative(Element):
    status: str = ""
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

    @property
    def labels(self) -> list[str]:
        return [label.code for label in (*self.meta.security, *self.meta.tag)] if self.meta else []


class Identified(Resource):
    identifier: list[Identifier] = []


class Person(Identified):
    name: list[HumanName] = []


class PatientLink(Element):
    other: Reference = Field(default_factory=Reference)
    type: str = ""


class Patient(Person):
    link: list[PatientLink] = []
    birth_date: Moment = None
    gender: str = ""


class Requester(Person):
    """A Practitioner, or a PractitionerRole that leads to one."""

    practitioner: Reference | None = None


class Encounter(Identified):
    class_: OneOrMany[CodeableConcept] = Field([], alias="class")


class AboutPatient(Identified):
    subject: Reference | None = None
    encounter: Reference | None = None
    requester: Reference | None = Field(None, validation_alias=AliasChoices("requester", "referrer"))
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
    category: OneOrMany[CodeableConcept] = []
    code: CodeableConcept | None = None
    effective_date_time: Moment = None
    effective_period: Period | None = None
    issued: Moment = None
    imaging_study: list[Reference] = Field([], validation_alias=AliasChoices("imagingStudy", "study"))
    result: list[Reference] = []
    presented_form: list[Attachment] = []
    conclusion: str = ""
    text: Narrative | None = None


class ImagingStudy(AboutPatient):
    status: Literal["registered", "available", "cancelled", "entered-in-error", "unknown"]
    started: Moment = None
    number_of_instances: int | None = None
    description: str = ""
    procedure_code: list[CodeableConcept] = Field([], validation_alias=AliasChoices("procedureCode", "procedure"))


class ServiceRequest(AboutPatient):
    status: str
    category: list[CodeableConcept] = []
    code: CodeableConcept | None = None
    occurrence_date_time: Moment = None


class Content(Element):
    attachment: Attachment


class Context(Reference):
    """R4 has the visit and its period in here. R5 has only references to visits."""

    period: Period | None = None
    encounter: list[Reference] = []


class DocumentReference(AboutPatient):
    status: Literal["current", "superseded", "entered-in-error"]
    doc_status: str = ""
    type: CodeableConcept | None = None
    category: list[CodeableConcept] = []
    date: Moment = None
    content: list[Content] = []
    context: OneOrMany[Context] = []
    period: Period | None = None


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

    @property
    def notification(self) -> "SubscriptionStatus | None":
        first = (self.entry[0].resource if self.entry else None) or {}
        is_status = first.get("resourceType") in ("SubscriptionStatus", "Parameters")
        return parse(SubscriptionStatus, first) if is_status else None


class Parameter(Element):
    name: str = ""
    value_code: str = ""
    value_reference: Reference | None = None
    part: list["Parameter"] = []


class NotificationEvent(Element):
    focus: Reference | None = None


class SubscriptionStatus(Resource):
    """As R4B and R5 have it, or as the Parameters of the R4 backport."""

    type: str = ""
    notification_event: list[NotificationEvent] = []
    parameter: list[Parameter] = []

    @property
    def kind(self) -> str:
        return self.type or next((item.value_code for item in self.parameter if item.name == "type"), "")

    @property
    def is_empty(self) -> bool:
        """Whether it tells of a change without naming what changed."""
        return self.kind == "event-notification" and not self.focuses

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
