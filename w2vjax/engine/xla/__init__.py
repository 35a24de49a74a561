"""The step as compiled JAX code, for every model, on any number of devices."""
