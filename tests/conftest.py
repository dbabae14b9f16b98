"""Fixtures for the whole suite. Servers start lazily."""

import os
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from tests.support import servers

pytest_plugins = [
    "tests.support.fixtures",
    "tests.support.installation",
    "tests.support.browser",
    "tests.support.s3",
    "tests.support.lms.fixtures",
]

hypothesis_settings.register_profile("suite", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("suite")


MARKERS_BY_FIXTURE = {
    "browser": "browser",
    "data_dir": "dataset",
    **dict.fromkeys(["embedded", "networked", "demo", "redis"], "e2e"),
}


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """Add markers by fixture, and group tests that share expensive fixtures on one xdist worker."""
    for item in items:
        group = "demo" if "demo" in item.fixturenames else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group.replace("/", ".")))
        for fixture in MARKERS_BY_FIXTURE.keys() & item.fixturenames:
            item.add_marker(MARKERS_BY_FIXTURE[fixture])
        if any(map(item.get_closest_marker, MARKERS_BY_FIXTURE.values())):
            item.add_marker("slow")
    yield
    # Schedule the longest groups first, to balance the xdist workers.
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/browser", "tests/end_to_end")))


def pytest_terminal_summary(terminalreporter):
    if servers.IS_EMBEDDED:
        terminalreporter.write_line(
            "This run used SQLite and the filesystem queue, not PostgreSQL and Redis. "
            f"To test on those: {servers.INSTALL_HINT}."
        )


@pytest.fixture(scope="session")
def data_dir():
    """The directory that contains ellipse/ and the other data sets."""
    configured_path = os.environ.get("TRAITMARK_DATA")
    if not configured_path:
        pytest.skip("Set TRAITMARK_DATA to the directory of data sets.")
    for directory in (Path(configured_path), Path(configured_path, "data")):
        if (directory / "ellipse").is_dir():
            return directory.resolve()
    pytest.fail(
        f"TRAITMARK_DATA is {configured_path}, which holds neither ellipse/ nor data/ellipse/."
    )


@pytest.fixture(scope="session")
def needs_servers():
    if servers.IS_EMBEDDED:
        servers.skip_or_fail(f"Needs PostgreSQL and Redis: {servers.INSTALL_HINT}.")


@pytest.fixture(scope="session")
def postgres(needs_servers):
    with servers.run_postgres_server() as server:
        yield server


@pytest.fixture
def redis(needs_servers):
    """A dedicated Redis server, which the test may flush, suspend or stop."""
    with servers.run_redis_server() as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    from django.conf import settings

    if not servers.IS_EMBEDDED:
        port = request.getfixturevalue("postgres").port
        settings.DATABASES["default"].update(HOST="127.0.0.1", PORT=port)
