"""A sample course, for `traitmark up --demo`."""
