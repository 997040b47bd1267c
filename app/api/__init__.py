"""HTTP endpoints, one module for each resource. They only delegate to services."""
