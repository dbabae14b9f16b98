from grading.lti.models import GradeSyncState, Registration
from tests.grading import access_levels

ROUTES = {
    "lti:login": access_levels.ANYONE,
    "lti:launch": access_levels.ANYONE,
    "lti:new-tab": access_levels.SECRET,
    "lti:jwks": access_levels.ANYONE,
    "lti:canvas": access_levels.ANYONE,
    "lti:register": access_levels.SECRET,
    "lti:setup": access_levels.SUPERUSERS,
    "lti:choose": access_levels.TEACHERS,
    "lti:create": access_levels.TEACHERS,
    "lti:grades": access_levels.TEACHERS,
    "lti:cell": access_levels.TEACHERS,
    "lti:roster": access_levels.TEACHERS,
}


def create_arguments(records):
    submission = records.submission
    registration = Registration.objects.create(name="Our LMS", product="moodle")
    context = registration.contexts.create(course=submission.assignment.course)
    link = context.links.create(assignment=submission.assignment)
    return {"cell_id": GradeSyncState.objects.create(link=link, student=submission.student).pk}
