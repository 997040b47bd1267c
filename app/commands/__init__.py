"""The commands. Heavy imports stay inside each, so that `--help` is quick."""
