"""Times w2vjax beside its peers."""

import os

# These would hold OpenBLAS, and so the peers, to another processor's kernels.
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_name, None)
