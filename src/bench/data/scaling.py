"""The standardisation that DropoutNet, Heater and JTCN apply to content and to pretrained factors."""

import numpy as np


def standardise(values: np.ndarray, limit: float = 5.0) -> np.ndarray:
    """Zero mean and unit variance per column over the non-zero rows, clipped to `limit`. Zero rows stay zero."""
    result = np.zeros(values.shape, np.float32)
    used = values.any(axis=1)
    if used.any():
        rows = values[used].astype(np.float64)
        deviation = rows.std(axis=0)
        result[used] = np.clip((rows - rows.mean(axis=0)) / np.where(deviation > 1e-12, deviation, 1), -limit, limit)
    result[np.abs(result) < 1e-5] = 0
    return result
