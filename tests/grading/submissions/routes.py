from grading.submissions.regrade_requests import create_regrade_request
from tests.grading import access_levels

ROUTES = {
    "submissions:write": access_levels.MEMBERS,
    "submissions:draft": access_levels.MEMBERS,
    "submissions:draft-versions": access_levels.MEMBERS,
    "submissions:upload": access_levels.MEMBERS,
    "submissions:progress": access_levels.MEMBERS,
    "submissions:detail": access_levels.OWNER,
    "submissions:original": access_levels.OWNER,
    "submissions:changes": access_levels.OWNER,
    "api:submissions": access_levels.MEMBERS,
    "api:draft": access_levels.MEMBERS,
    "api:draft-versions": access_levels.MEMBERS,
    "api:file-preview": access_levels.MEMBERS,
    "api:progress": access_levels.MEMBERS,
    "api:submission": access_levels.OWNER,
    "api:rescore": access_levels.OWNER,
    "api:original": access_levels.OWNER,
    "api:changes": access_levels.OWNER,
    "api:second-looks": access_levels.OWNER,
    "api:reply": access_levels.OWNER,
}


def create_arguments(records):
    essay = records.submission
    return {"second_look_id": create_regrade_request(essay, essay.student, "A private word.").pk}
