from django.core.files.uploadedfile import SimpleUploadedFile

from grading.imports.services import start_import
from tests.grading import access_levels
from tests.support.fixtures import ESSAY

PAGE_ROUTE_NAMES = ("start", "for-student", "preview", "item", "discard")
API_ROUTE_NAMES = (
    "imports",
    "import",
    "import-items",
    "import-item",
    "import-match",
    "import-submit",
)
ROUTES = {
    **{f"imports:{name}": access_levels.TEACHERS for name in PAGE_ROUTE_NAMES},
    **{f"api:{name}": access_levels.TEACHERS for name in API_ROUTE_NAMES},
}


def create_arguments(records):
    assignment, teacher, student = records.assignment, records.teacher, records.student
    batch = start_import(assignment, teacher, [SimpleUploadedFile("student.txt", ESSAY.encode())])
    return {"import_id": batch.pk, "item_id": batch.items.get().pk, "student_id": student.pk}
