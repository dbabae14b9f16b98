from tests.grading import access_levels
from tests.support.fixtures import create_user

ROUTES = {
    "dashboard:home": access_levels.SIGNED_IN,
    "courses:create": access_levels.FACULTY,
    "courses:join": access_levels.SECRET,
    "courses:settings": access_levels.TEACHERS,
    "courses:section": access_levels.TEACHERS,
    "courses:people": access_levels.TEACHERS,
    "courses:member": access_levels.TEACHERS,
    "courses:join-link": access_levels.TEACHERS,
    "courses:welcome-links": access_levels.TEACHERS,
    "courses:roster": access_levels.TEACHERS,
    "api:courses": access_levels.SIGNED_IN,
    "api:course": access_levels.MEMBERS,
    "api:members": access_levels.TEACHERS,
    "api:member": access_levels.TEACHERS,
    "api:member-reset-link": access_levels.TEACHERS,
    "api:welcome-links": access_levels.TEACHERS,
    "api:sections": access_levels.TEACHERS,
    "api:section": access_levels.TEACHERS,
    "api:join-link": access_levels.TEACHERS,
    "api:roster": access_levels.TEACHERS,
    "api:join": access_levels.SECRET,
}


def create_arguments(records):
    course = records.course
    new_student = create_user("student-on-the-roster", course, "student")
    new_student.awaits_password = True
    new_student.save()
    return {
        "membership_id": new_student.memberships.get().pk,
        "section_id": course.sections.create(name="Period 1").pk,
    }
