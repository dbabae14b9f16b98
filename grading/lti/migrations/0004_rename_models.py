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
        migrations.AlterModelTable("Invitation", "lti_invitation"),
        migrations.RenameModel("Invitation", "RegistrationToken"),
        migrations.AlterModelTable("Handshake", "lti_handshake"),
        migrations.RenameModel("Handshake", "OidcLoginState"),
        migrations.AlterModelTable("Launch", "lti_launch"),
        migrations.RenameModel("Launch", "LaunchLogEntry"),
        migrations.AlterModelTable("Visit", "lti_visit"),
        migrations.RenameModel("Visit", "LaunchSession"),
        migrations.AlterModelTable("Seat", "lti_seat"),
        migrations.RenameModel("Seat", "ContextMembership"),
        migrations.AlterModelTable("Pick", "lti_pick"),
        migrations.RenameModel("Pick", "DeepLinkSelection"),
        migrations.AlterModelTable("Link", "lti_link"),
        migrations.RenameModel("Link", "ResourceLink"),
        migrations.AlterModelTable("Cell", "lti_cell"),
        migrations.RenameModel("Cell", "GradeSyncState"),
        migrations.AlterModelTable("GradePost", "lti_gradepost"),
        migrations.RenameModel("GradePost", "GradeSyncJob"),
        migrations.AlterModelTable("RosterSync", "lti_rostersync"),
        migrations.RenameModel("RosterSync", "RosterSyncJob"),
        migrations.RenameIndex("GradeSyncJob", "gradesyncjob_next", old_name="gradepost_next"),
        migrations.RenameIndex("RosterSyncJob", "rostersyncjob_next", old_name="rostersync_next"),
    ]
