"""What `train` and `batches` do around the loop: reading, counting, filtering and saving."""
