"""The questions that a `Router` answers: one module for each, beside their queries and replies."""
