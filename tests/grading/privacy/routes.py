from tests.grading import access_levels

ROUTES = {
    "privacy:own-data": access_levels.SIGNED_IN,
    "api:own-data": access_levels.SIGNED_IN,
    "privacy:delete-course": access_levels.TEACHERS,
    "privacy:delete-assignment": access_levels.TEACHERS,
    "privacy:refile": access_levels.OWNER,
    "api:refile": access_levels.OWNER,
}
