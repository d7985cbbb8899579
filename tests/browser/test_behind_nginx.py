"""The site as strangers reach it: over HTTPS, through the nginx configuration of the docs."""

from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import psycopg
import pytest
from playwright.sync_api import expect

from tests.factories.browser import Lead, Worker, chat
from tests.stack import Server
from tests.stack.nginx import Nginx
from tests.support.needs import missing


@pytest.fixture(scope="module")
def site(production_server, browser):
    """One more web process on the production stack, since the public address is read at the start."""
    if not Nginx.find():
        missing("nginx")
    nginx = Nginx()
    web = Server(
        *("--only", "web"),
        **{name: production_server.env[name] for name in ("DATABASE_URL", "REDIS_URL")},
        TURNMARK_STATIC=production_server.data / "static",
        TURNMARK_URL=nginx.url,
        TURNMARK_WEB_WORKERS=1,
    )
    # A whole server keeps its data folder to itself, so this one shares only what it must.
    web.data.mkdir()
    for name in ("secret-key", "folder-id"):
        (web.data / name).symlink_to(production_server.data / name)
    nginx.upstreams.append(web.url)
    with nginx, web, Lead(production_server, "proxied@example.org") as lead:
        made = lead.open_batch([chat(2), chat(2)], raters=2)
        batch = lead.get(f"{web.url}/api/v1/batches/{made['id']}/")
        assert batch["join_url"].startswith(nginx.url)
        yield SimpleNamespace(nginx=nginx, web=web, lead=lead, batch=batch)


def visitor(site, address="127.0.0.1"):
    transport = httpx.HTTPTransport(verify=site.nginx.trust, local_address=address)
    return httpx.Client(base_url=site.nginx.url, transport=transport, trust_env=False, timeout=60)


def test_a_worker_comes_from_another_site_works_and_leaves_no_link_behind(site, new_page):
    page, referrers = new_page(ignore_https_errors=True), []
    platform = f"https://localhost:{site.nginx.port}/platform"

    def show_platform(route):
        referrers.append(route.request.all_headers().get("referer"))
        route.fulfill(content_type="text/html", body=f"<a href='{site.batch['join_url']}'>Open</a>")

    page.route(platform, show_platform)
    page.goto(platform)
    page.get_by_role("link").click()
    page.get_by_role("button", name="Start labelling").click()
    worker = Worker(page)
    assert page.url.startswith(site.nginx.url)
    worker.press("1")
    worker.expect_status("Saved")
    cookies = page.context.cookies()
    assert len(cookies) >= 2
    assert all(cookie["secure"] and cookie["sameSite"] == "Lax" for cookie in cookies)

    page.evaluate("address => { location.href = address }", platform)
    page.get_by_role("link", name="Open", exact=True).click()
    page.wait_for_url(f"{site.nginx.url}/work/*/")
    expect(page.get_by_role("button", name="Start labelling")).to_have_count(0)
    assert referrers == [None, None]


def test_a_lead_signs_in_and_forms_from_other_origins_are_refused(site):
    link = urlsplit(site.lead.sign_in_link).path
    with visitor(site) as browser:
        headers = browser.get(link).headers
        assert headers["Strict-Transport-Security"] == f"max-age={180 * 24 * 3600}"
        assert headers["Referrer-Policy"] == "same-origin"
        form = {"csrfmiddlewaretoken": browser.cookies["turnmark_csrf"]}
        for origin, status in [("https://example.org", 403), (site.nginx.url, 302)]:
            response = browser.post(link, data=form, headers={"Origin": origin})
            assert response.status_code == status
        assert {cookie.name for cookie in browser.cookies.jar if cookie.secure} >= {"turnmark_session"}
        assert site.batch["join_url"] in browser.get(f"/batches/{site.batch['id']}/").text


def test_redirects_and_rest_links_keep_to_the_public_address(site):
    path = urlsplit(site.batch["join_url"]).path
    with visitor(site) as browser:
        response = browser.get(f"{site.nginx.plain_url}{path[:-1]}?id=1", follow_redirects=True)
        assert (response.status_code, response.url) == (200, f"{site.nginx.url}{path}?id=1")
        browser.headers["Authorization"] = site.lead.api.headers["Authorization"]
        # Larger than nginx takes by default, so a refusal in JSON shows that it was passed on.
        padded = b'{"name": "Second"}' + b" " * 2**21
        as_json = {"Content-Type": "application/json"}
        assert browser.post("/api/v1/projects/", content=padded, headers=as_json).json()["status"] == 413
        assert browser.post("/api/v1/projects/", json={"name": "Second"}).status_code == 201
        assert browser.get("/api/v1/projects/?limit=1").json()["next"].startswith(f"{site.nginx.url}/api/")
    assert path not in site.nginx.log + site.web.log


def test_wrong_passwords_lock_out_only_the_client_that_sent_them(site):
    def sign_in(browser, claimed):
        browser.get("/sign-in/")
        form = {"username": "proxied@example.org", "password": "wrong"}
        headers = {
            "Origin": site.nginx.url,
            "X-CSRFToken": browser.cookies["turnmark_csrf"],
            "X-Forwarded-For": claimed,
        }
        return browser.post("/sign-in/", data=form, headers=headers).status_code

    with visitor(site, "127.0.0.2") as forgetful, visitor(site, "127.0.0.3") as other:
        assert sign_in(forgetful, "192.0.2.1") == 422
        # In place of six more tries, each of which costs a password hash.
        with psycopg.connect(site.web.env["DATABASE_URL"]) as database:
            database.execute("UPDATE axes_accessattempt SET failures_since_start = 7")
        assert sign_in(forgetful, "192.0.2.2") == 429
        assert sign_in(other, "127.0.0.2") == 422
