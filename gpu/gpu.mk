# The CUDA back end's targets; the root Makefile includes this file.
