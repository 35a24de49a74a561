"""What is kept between runs to save time. Losing any of it costs only that time."""
