"""HL7 v2: MLLP, message to event, result to ORU."""
