"""Learn travel times from observations, and test promises against them (docs/calibration.md)."""
