"""Submit batch jobs and read their results. `app.jobs` runs them."""
