"""Assignment and Grade Services: posts released grades to an LMS."""
