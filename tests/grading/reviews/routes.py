from grading.reviews.saved_comments import create_saved_comment
from tests.grading import access_levels

ROUTES = {
    "reviews:all": access_levels.SIGNED_IN,
    "reviews:queue": access_levels.TEACHERS,
    "reviews:students": access_levels.TEACHERS,
    "reviews:bulk": access_levels.TEACHERS,
    "reviews:grade-changes": access_levels.TEACHERS,
    "reviews:review": access_levels.OWNER,
    "reviews:save": access_levels.OWNER,
    "reviews:reply": access_levels.OWNER,
    "reviews:withdraw": access_levels.OWNER,
    "reviews:rescore": access_levels.OWNER,
    "reviews:history": access_levels.OWNER,
    "reviews:bank": access_levels.SIGNED_IN,
    "reviews:comment": access_levels.OWNER,
    "api:queue": access_levels.SIGNED_IN,
    "api:standings": access_levels.TEACHERS,
    "api:rulings": access_levels.TEACHERS,
    "api:bulk-release": access_levels.TEACHERS,
    "api:grade-changes": access_levels.TEACHERS,
    "api:reviews": access_levels.OWNER,
    "api:release": access_levels.OWNER,
    "api:withdraw": access_levels.OWNER,
    "api:history": access_levels.OWNER,
    "api:comments": access_levels.SIGNED_IN,
    "api:comment": access_levels.OWNER,
}


def create_arguments(records):
    return {"comment_id": create_saved_comment(records.teacher, "A private word.").pk}
