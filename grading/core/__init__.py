"""Code shared by all apps: exceptions, middleware, form helpers and base templates."""
