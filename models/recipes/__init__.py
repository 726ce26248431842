"""How the starter pack is made. These need the `export` extra; the service imports none of them."""
