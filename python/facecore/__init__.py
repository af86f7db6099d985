"""Face recognition from one or a few photos per person, on a CPU, in hard light."""

import lazy_loader

# The names are in __init__.pyi, and each is imported on first use, so that nobody waits for
# scikit-learn who does not need it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
