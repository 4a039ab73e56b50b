from contextlib import closing

import pytest
from playwright.sync_api import expect

from inline.store import Store
from tests.system.dashboard.pages import PASSWORD

expect.set_options(timeout=60_000)


@pytest.fixture
def visit(browser):
    """Opens a page in a browser of its own. Afterwards, no request may have left the station, and no script failed."""
    contexts, errors, requests, origins = [], [], [], []

    def note_error(message):
        is_a_failed_request = message.text.startswith("Failed to load resource")  # the page's to handle
        if message.type == "error" and not is_a_failed_request:
            errors.append(message.text)

    def visit(server, place="line", user=None, size=(1440, 1100)):
        context = browser.new_context(has_touch=True, viewport=dict(zip(("width", "height"), size, strict=True)))
        context.set_default_timeout(60_000)
        contexts.append(context)
        origins.append(server.url)
        context.on("request", lambda request: requests.append(request.url))
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("console", note_error)
        if user:
            assert context.request.post(f"{server.url}/api/v1/session", data={"name": user, "password": PASSWORD}).ok
        elif server.token:
            context.request.get(f"{server.url}/sign-in?token={server.token}")
        page = context.new_page()
        page.goto(f"{server.url}/#{place}")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not errors
    assert all(url.startswith((*origins, "blob:", "data:")) for url in requests)


@pytest.fixture
def staffed(toy):
    """The toy line, not yet started, with the engineers bo and cy."""
    with closing(Store(toy.folder.database, "live")) as store:
        for name in ("bo", "cy"):
            store.accounts.add(name, "engineer", PASSWORD, "test")
    return toy
