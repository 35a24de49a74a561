"""The experiments of Chen and Ding (2019) on any corpus. `__main__` says how to run them."""
