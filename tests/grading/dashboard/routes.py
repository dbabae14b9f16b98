from tests.grading import access_levels

ROUTES = {
    "dashboard:assignment": access_levels.TEACHERS,
    "dashboard:growth": access_levels.TEACHERS,
    "dashboard:csv": access_levels.TEACHERS,
    "dashboard:xlsx": access_levels.TEACHERS,
    "dashboard:sheets": access_levels.TEACHERS,
    "dashboard:sheet": access_levels.OWNER,
    "api:dashboard": access_levels.TEACHERS,
    "api:growth": access_levels.TEACHERS,
    "api:export-csv": access_levels.TEACHERS,
    "api:export-xlsx": access_levels.TEACHERS,
}
