"""DICOM sources, pixels, model packs and domain identification."""
