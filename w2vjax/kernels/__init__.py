"""The step as multi-threaded numba code, for models that supply their own derivative."""
