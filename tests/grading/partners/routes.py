from tests.grading import access_levels

ROUTES = {
    "api:partner-assignments": access_levels.PARTNERS,
    "api:partner-submit": access_levels.PARTNERS,
    "api:partner-submission": access_levels.PARTNERS,
}
