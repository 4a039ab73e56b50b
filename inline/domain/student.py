"""Student's t for 95 % intervals, from a table, so that grading needs no SciPy."""

import math

# For 95 %, by degrees of freedom from 1. Beyond the table it is 1.96 + 2.5 / degrees, within 1 %.
STUDENT = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31)


def student(degrees: float) -> float:
    whole = max(round(degrees), 1)
    return STUDENT[whole - 1] if whole <= len(STUDENT) else 1.96 + 2.5 / whole


def half_width_of_a_mean(variance: float, count: float) -> float:
    """`variance` is the mean square around that mean. With unequal weights, `count` is (sum w)² / sum w²."""
    return student(count - 1) * math.sqrt(variance / max(count - 1, 1))
