from django import template

from grading.submissions.rendering import get_student_trait_label

register = template.Library()
register.filter("student_trait_label", get_student_trait_label)
