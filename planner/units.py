"""Units of time and length."""

DAY_S = 86_400
WEEK_S = 7 * DAY_S
METRES_PER_DEGREE = 111_195.08  # along a great circle
