from tests.grading import access_levels

ROUTES = dict.fromkeys(
    ["fits:model", "fits:choose", "fits:settled", "api:fit"], access_levels.TEACHERS
)
