"""Replies in plain words, for the page and the command line alike."""
