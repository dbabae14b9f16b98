from django import template

from grading.accounts.permissions import is_teacher

register = template.Library()
register.filter(is_teacher)
