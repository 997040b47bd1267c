"""The Betimes service and command line."""
