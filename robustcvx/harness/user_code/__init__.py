"""Functions from the user's own files: finding, importing and hashing them."""
