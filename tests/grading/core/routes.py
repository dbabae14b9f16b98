from tests.grading import access_levels

ROUTES = {
    "api:schema": access_levels.ANYONE,
    "api:docs": access_levels.ANYONE,
    "admin:login": access_levels.ANYONE,
}
