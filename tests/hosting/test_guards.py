import pytest
from starlette.responses import Response
from starlette.testclient import TestClient

from robustsurg_deploy.hosting.guards import SiteGuard, public_site
from robustsurg_deploy.support.errors import SettingError

NAME = "surg.example.org"


def status(listens_on, allowed, headers):
    guard = SiteGuard(Response(), listens_on, [public_site(each) for each in allowed])
    return TestClient(guard).get("/", headers=headers).status_code


@pytest.mark.parametrize(
    ("listens_on", "allowed", "host", "expected"),
    [
        ("127.0.0.1", [], "localhost:8000", 200),
        ("::1", [], "[::1]:8000", 200),
        ("127.0.0.1", [], NAME, 400),
        ("127.0.0.2", [], NAME, 400),
        ("127.0.0.1", [], "127.0.0.1.elsewhere.invalid", 400),
        ("127.0.0.1", [NAME], "Surg.Example.org:8443", 200),
        ("127.0.0.1", ["https://SURG.example.org:8443/"], NAME, 200),
        ("127.0.0.1", [NAME], f"{NAME}.elsewhere.invalid", 400),
        ("0.0.0.0", [], NAME, 200),
        ("0.0.0.0", [NAME], "elsewhere.invalid", 400),
        ("0.0.0.0", [NAME], "192.0.2.7:8000", 200),
    ],
)
def test_a_server_answers_only_to_its_names(listens_on, allowed, host, expected):
    assert status(listens_on, allowed, {"Host": host}) == expected


@pytest.mark.parametrize(
    ("origin", "fetch_site", "expected"),
    [
        ("http://localhost:8000", "", 200),
        ("http://localhost:9000", "same-site", 403),
        (f"https://{NAME}", "", 200),
        (f"https://{NAME}:8443", "", 403),
        (f"https://{NAME}:8443", "same-origin", 200),
        ("https://elsewhere.invalid", "cross-site", 403),
        ("null", "", 403),
        ("http://[", "", 403),
        ("", "", 403),
    ],
)
def test_only_its_own_pages_may_ask_even_if_a_proxy_rewrites_the_host(origin, fetch_site, expected):
    headers = {"Host": "localhost:8000", "Origin": origin, "Sec-Fetch-Site": fetch_site}
    assert status("127.0.0.1", [NAME], headers) == expected


@pytest.mark.parametrize("given", ["", "*", "*.example.org", f"{NAME}/service", "two names"])
def test_what_is_not_one_name_is_refused(given):
    with pytest.raises(SettingError, match="expected one name"):
        public_site(given)
