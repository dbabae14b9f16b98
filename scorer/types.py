"""NumPy array types."""

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


Floats = NDArray[np.float32]
