from grading.assignments.rubrics.services import create_rubric
from tests.grading import access_levels

ROUTES = {
    "dashboard:course": access_levels.MEMBERS,
    "assignments:create": access_levels.TEACHERS,
    "assignments:edit": access_levels.TEACHERS,
    "api:rubrics": access_levels.SIGNED_IN,
    "api:assignments": access_levels.SIGNED_IN,
    "api:assignment": access_levels.MEMBERS,
    "assignments:duplicate": access_levels.TEACHERS,
    "assignments:archive": access_levels.TEACHERS,
    "assignments:extensions": access_levels.TEACHERS,
    "assignments:revoke": access_levels.TEACHERS,
    "assignments:rubrics": access_levels.FACULTY,
    "assignments:new-rubric": access_levels.FACULTY,
    "assignments:rubric": access_levels.OWNER,
    "assignments:copy-rubric": access_levels.OWNER,
    "assignments:edit-rubric": access_levels.OWNER,
    "assignments:retire-rubric": access_levels.OWNER,
    "api:rubric": access_levels.OWNER,
    "api:duplicate": access_levels.TEACHERS,
    "api:extensions": access_levels.TEACHERS,
    "api:extension": access_levels.TEACHERS,
}


def create_arguments(records):
    teacher, student, assignment = records.teacher, records.student, records.assignment
    definition = {"label": "A private word.", "traits": [{"name": "ideas", "min": 1, "max": 4}]}
    return {
        "rubric_id": create_rubric(teacher, definition).pk,
        "extension_id": assignment.extensions.create(student=student, extra_attempts=1).pk,
    }
