"""Names for the NumPy arrays that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Image = NDArray[np.uint8]  # H x W x 3, BGR
Floats = NDArray[np.float32]
Integers = NDArray[np.int64]
