"""In each process that a test starts, our own use of something deprecated is an error."""

import warnings

warnings.filterwarnings("error", category=DeprecationWarning, module="kosyak")
