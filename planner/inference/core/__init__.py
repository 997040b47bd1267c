"""What every kind of model is made of: named states, tables, examples and a Bayesian network."""
