"""Programs that the Makefile and CI run."""
