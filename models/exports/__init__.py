"""Packs made at a site from other people's published weights. Each name is a module here with an `export`."""

EXPORTS: dict[str, str] = {
    "torchxrayvision": "Scores frontal chest radiographs for 18 findings (TorchXRayVision DenseNet-121)",
    "biomedclip": "Identifies domains from prompts that a site can edit (BiomedCLIP, published for research only)",
}
