"""From an archive or a file to what the image models make of it."""
