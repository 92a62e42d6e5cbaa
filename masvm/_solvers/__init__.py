"""Arrays in, optimum out. Modules whose names start with an underscore are compiled."""

import pkgutil

# Run from a checkout, this folder hides the installed one, which holds the compiled modules.
__path__ = pkgutil.extend_path(__path__, __name__)
