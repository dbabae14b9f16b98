"""Access levels. Each app's `routes.py` assigns one to each of its routes.

A `routes.py` may also define `create_arguments(records)`, which creates the objects that its routes
need and returns values for any new URL parameters.
"""

from enum import Enum


class AccessLevel(Enum):
    ANYONE = "needs no sign-in, and shows nothing of a course"
    SECRET = "needs no sign-in, and is a 404 without its secret"
    SIGNED_IN = "shows each person only what is theirs"
    MEMBERS = "a 404 outside the course"
    TEACHERS = "a 404 outside the course, and a 403 for its students"
    OWNER = "a 404 for all but the essay's student and the course's teachers"
    ADMINS = "sends everyone else to the admin's sign-in"
    FACULTY = "a 403 for anyone who isn't a teacher"
    SUPERUSERS = "a 403 for anyone who isn't an admin"
    PARTNERS = "a 401 without a service token"


ANYONE, SECRET, SIGNED_IN, MEMBERS, TEACHERS, OWNER, ADMINS, FACULTY, SUPERUSERS, PARTNERS = (
    AccessLevel
)
