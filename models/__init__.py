"""Model packs, and the recipes that make them."""
