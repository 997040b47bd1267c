"""Learn travel times from observations (docs/calibration.md). `fit` holds the steps."""
