"""Trains any model: gathers rows, takes their gradient and updates them by row-wise AdaGrad."""
