"""Times w2vjax beside its peers. `python -m experiments.benchmark --helpshort` lists the flags."""
