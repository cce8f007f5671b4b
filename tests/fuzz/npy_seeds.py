import io
import itertools

import numpy as np

WORDS = ["'descr'", "'fortran_order'", "'shape'", "True", "False", "'|O'", "9223372036854775807"]


def seeds():
    dtypes = ["?", "u1", "i1", ">i2", "<i4", ">i8", "<f2", ">f4", "<f8", ">c8", "<c16"]
    shapes = itertools.cycle([(), (3,), (2, 3), (2, 0, 4), (1, 2, 1, 2, 1, 2)])
    for dtype, order, version in itertools.product(dtypes, "CF", [1, 2, 3]):
        file = io.BytesIO()
        np.lib.format.write_array(file, np.ones(next(shapes), dtype, order), (version, 0))
        yield file.getvalue()
