"""Claims scoring jobs, stores their results, and selects the result that teachers see."""
