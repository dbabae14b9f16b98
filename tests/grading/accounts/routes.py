from grading.accounts.one_time_links import invite_teacher
from tests.grading import access_levels

ROUTES = {
    "accounts:sign-in": access_levels.ANYONE,
    "accounts:sign-out": access_levels.SIGNED_IN,
    "accounts:setup": access_levels.SECRET,
    "accounts:account": access_levels.SIGNED_IN,
    "accounts:password": access_levels.SIGNED_IN,
    "accounts:forgot": access_levels.ANYONE,
    "accounts:invitation": access_levels.SECRET,
    "accounts:reset": access_levels.SECRET,
    "accounts:recovery": access_levels.SIGNED_IN,
    "accounts:school": access_levels.SUPERUSERS,
    "accounts:withdraw": access_levels.SUPERUSERS,
    "api:invitations": access_levels.SUPERUSERS,
    "api:invitation": access_levels.SUPERUSERS,
    "api:reset-links": access_levels.SUPERUSERS,
    "api:notice": access_levels.SIGNED_IN,
}


def create_arguments(records):
    return {"invitation_id": invite_teacher(name="The invited").pk}
