"""The deterministic extractor: lines, terms, sentences, phrases, mentions, and at last lesions."""
