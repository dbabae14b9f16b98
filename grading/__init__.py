"""The Django project: one app for each subject."""
