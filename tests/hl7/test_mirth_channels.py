"""The shipped channels against the fields of Mirth's classes. tests/interop/test_mirth_scripts.py runs their code."""

import pytest

from radrelay.settings import Settings
from tests.support.mirth import CHANNELS

CONNECTOR = "metaDataId name properties transformer filter transportName mode enabled waitForPrevious"
TRANSFORMER = "elements inboundDataType outboundDataType inboundProperties outboundProperties"
TCP = """pluginProperties transmissionModeProperties serverMode remoteAddress remotePort overrideLocalBinding
    bufferSize maxConnections keepConnectionOpen dataTypeBinary charsetEncoding"""
# Mirth builds these without their constructors, so a field that is left out gets no default.
FIELDS = {
    "channel": """id nextMetaDataId name description revision sourceConnector destinationConnectors
        preprocessingScript postprocessingScript deployScript undeployScript properties exportData""",
    "sourceConnector": CONNECTOR,
    "connector": f"{CONNECTOR} responseTransformer",
    "transformer": TRANSFORMER,
    "responseTransformer": TRANSFORMER,
    "JavaScriptStep": "name sequenceNumber enabled script",
    "TcpReceiverProperties": f"""{TCP} listenerConnectorProperties sourceConnectorProperties reconnectInterval
        receiveTimeout respondOnNewConnection responseAddress responsePort""",
    "TcpDispatcherProperties": f"""{TCP} destinationConnectorProperties localAddress localPort sendTimeout
        checkRemoteHost responseTimeout ignoreResponse queueOnResponseTimeout template""",
    "sourceConnectorProperties": """responseVariable respondAfterProcessing processBatch firstResponse
        processingThreads resourceIds queueBufferSize""",
    "destinationConnectorProperties": """queueEnabled sendFirst retryIntervalMillis regenerateTemplate retryCount rotate
        includeFilterTransformer threadCount threadAssignmentVariable validateResponse resourceIds queueBufferSize
        reattachAttachments""",
    "MLLPModeProperties": """pluginPointName startOfMessageBytes endOfMessageBytes useMLLPv2 ackBytes nackBytes
        maxRetries""",
    "HL7v2DataTypeProperties": """serializationProperties deserializationProperties batchProperties
        responseGenerationProperties responseValidationProperties""",
}


@pytest.fixture(params=CHANNELS)
def channel(request):
    return CHANNELS[request.param]


@pytest.mark.parametrize("name", FIELDS)
def test_each_object_has_the_fields_of_its_class(channel, name):
    found = [element for element in channel.iter() if element.get("class", element.tag).split(".")[-1] == name]
    assert {tuple(sorted(child.tag for child in element)) for element in found} == {tuple(sorted(FIELDS[name].split()))}


def test_it_queues_in_order_and_leaves_the_verdict_to_its_script(channel):
    expected = {
        **dict.fromkeys(("queueEnabled", "queueOnResponseTimeout"), "true"),
        **dict.fromkeys(("rotate", "validateResponse", "ignoreResponse", "keepConnectionOpen"), "false"),
        "threadCount": "1",
        "responseTransformer/inboundDataType": "RAW",  # under any other, an empty reply skips the script
    }
    assert {path: channel.findtext(f".//connector//{path}") for path in expected} == expected


def test_character_sets_are_stated_and_the_port_is_the_services_own():
    stated = {name: [found.text for found in channel.iter("charsetEncoding")] for name, channel in CHANNELS.items()}
    assert stated == {"ehr-to-radrelay": ["ISO-8859-1"] * 2, "radrelay-to-ehr": ["UTF-8"] * 2}
    port = CHANNELS["ehr-to-radrelay"].findtext(".//connector//remotePort")
    assert int(port) == Settings.model_fields["mllp_port"].default
