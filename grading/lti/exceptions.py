"""Launch errors, each with a user-facing description and recovery hint."""

_RELAUNCH_HINT = "Go back to your course and open the assignment again."
_CONTACT_ADMIN_HINT = "Tell whoever runs Traitmark at your school. They can see the details."

LAUNCH_ERROR_MESSAGES = {
    "incomplete": (
        "The message from your course site is incomplete or damaged.",
        f"{_RELAUNCH_HINT} If it persists: {_CONTACT_ADMIN_HINT}",
    ),
    "unregistered": ("Your course site isn't connected to Traitmark.", _CONTACT_ADMIN_HINT),
    "redirect": (
        "The link points to another site.",
        "Ask the teacher to link the assignment again.",
    ),
    "state": ("This launch was used already, or took too long.", _RELAUNCH_HINT),
    "browser": (
        "This launch began in another browser, or this one blocks its cookie.",
        f"{_RELAUNCH_HINT} If that doesn't help, open it in a new tab.",
    ),
    "algorithm": (
        "The message from your course site isn't signed with RS256.",
        _CONTACT_ADMIN_HINT,
    ),
    "keys": (
        "Your course site's public keys couldn't be fetched.",
        f"Try again in a minute. If it persists: {_CONTACT_ADMIN_HINT}",
    ),
    "signature": (
        "The signature on the message from your course site is wrong.",
        _CONTACT_ADMIN_HINT,
    ),
    "issuer": (
        "The message comes from another course site than the one that began the launch.",
        _CONTACT_ADMIN_HINT,
    ),
    "audience": ("The message is meant for another tool.", _CONTACT_ADMIN_HINT),
    "expired": (
        "The message from your course site has expired, or a server's clock is wrong.",
        _RELAUNCH_HINT,
    ),
    "nonce": ("The message from your course site belongs to an earlier launch.", _RELAUNCH_HINT),
    "deployment": (
        "This installation of Traitmark in your course site isn't approved yet.",
        _CONTACT_ADMIN_HINT,
    ),
    "role": (
        "Only this course's teachers and students can open Traitmark.",
        "If you should be one, ask to be enrolled in the course on your course site.",
    ),
    "disabled": (
        "Your Traitmark account is switched off.",
        "Ask whoever runs Traitmark at your school.",
    ),
    "not_teacher": ("Only a teacher of this course can do that.", _RELAUNCH_HINT),
    "unlinked": (
        "This assignment isn't ready yet.",
        "Its teacher has to open it once, and choose what it leads to.",
    ),
    "ended": ("This page's sign-in has ended, or belongs to another browser.", _RELAUNCH_HINT),
}


class LaunchError(Exception):
    """A rejected launch. `detail` goes to the launch log and must not contain a token."""

    def __init__(self, code: str, detail: str = "") -> None:
        self.description, self.recovery_hint = LAUNCH_ERROR_MESSAGES[code]
        super().__init__(f"{self.description} {detail}".strip())
        self.code = code
