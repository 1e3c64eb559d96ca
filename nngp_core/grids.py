"""Sets of inputs on which to plot a kernel or a function."""

import numpy as np
from numpy.typing import ArrayLike

from nngp_core.arrays import Array, validate_array, validate_integer, validate_scale


def graded_line(reach: float, points: int = 101) -> Array:
    """Space points from −`reach` to `reach`, densest near 0, where outputs vary fastest.

    Parameters
    ----------
    reach : float
        The largest point.
    points : int, default 101
        The number of points, at least 3. An even number is reduced by one, to include 0.

    Returns
    -------
    ndarray of shape (points,)

    Raises
    ------
    InputError
        If `reach` is not positive, or `points` is not an integer of at least 3.

    Examples
    --------
    >>> graded_line(2.0, points=5).round(2)
    array([-2.  , -0.65,  0.  ,  0.65,  2.  ])
    """
    half_count = (validate_integer("points", points, 3) + 1) // 2
    half = np.sinh(np.linspace(0, 2, half_count)) * validate_scale("reach", reach) / np.sinh(2)
    return np.concatenate([-half[:0:-1], half])


def on_circle(angles: ArrayLike) -> Array:
    """Place 2-D inputs on the circle |x|² = 2, so that their mean square is 1.

    Parameters
    ----------
    angles : array_like of shape (n,)
        In radians.

    Returns
    -------
    ndarray of shape (n, 2)

    Raises
    ------
    InputError
        If an angle is not a finite number.

    Examples
    --------
    >>> on_circle([0.0, np.pi / 4]).round(3)
    array([[1.414, 0.   ],
           [1.   , 1.   ]])
    """
    radians = validate_array("angles", angles)
    return np.asarray(np.sqrt(2) * np.column_stack([np.cos(radians), np.sin(radians)]))
