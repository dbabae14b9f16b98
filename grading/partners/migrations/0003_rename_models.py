"""Renames models. Each keeps its table."""

from django.db import migrations


class Migration(migrations.Migration):
    # Every migration that refers to an old name runs first.
    dependencies = [
        ("accounts", "0002_hash_tokens"),
        ("assignments", "0003_grade_conversion"),
        ("core", "0002_form_submissions_and_process_status"),
        ("courses", "0002_staged_tables"),
        ("fits", "0001_initial"),
        ("imports", "0004_staged_tables"),
        ("lti", "0003_existing_tenants"),
        ("partners", "0002_initial"),
        ("privacy", "0002_refiling_entries"),
        ("reviews", "0005_store_released_grades"),
        ("submissions", "0004_result_parts"),
        ("training", "0002_staged_tables"),
    ]

    operations = [
        migrations.AlterModelTable("OutsideStudent", "partners_outsidestudent"),
        migrations.RenameModel("OutsideStudent", "ExternalStudent"),
        migrations.AlterModelTable("Webhook", "partners_webhook"),
        migrations.RenameModel("Webhook", "WebhookDelivery"),
        migrations.RenameIndex("WebhookDelivery", "webhookdelivery_next", old_name="webhook_next"),
    ]
