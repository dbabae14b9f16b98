from grading.core.models import DEFAULT_NOTICE, SiteSettings
from grading.core.validation import validate_fields


def set_notice(notice: str) -> SiteSettings:
    """Save the notice to students. A blank `notice` restores `DEFAULT_NOTICE`."""
    site_settings = SiteSettings.get_current()
    site_settings.notice = notice.strip() or DEFAULT_NOTICE
    validate_fields(site_settings)
    site_settings.save()
    return site_settings
