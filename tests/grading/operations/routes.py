from tests.grading import access_levels

ROUTES = {"operations:status": access_levels.SUPERUSERS}
