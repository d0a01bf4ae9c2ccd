"""Which pages `improve` fetches, and which quotations count."""

import socket
import ssl
import subprocess
import time

import pytest

from support.web import serving
from trialog_workflows.improve import fetching, sources

QUOTE = "Delivery takes 4.5 days, and that's too long"
PAGE = "<h1>Tea</h1><p>Delivery <b>takes</b>&nbsp;4.5\n days, and that&rsquo;s too long.</p>"


@pytest.fixture
def web(monkeypatch):
    with serving(monkeypatch, {"/": PAGE}) as server:
        yield server


def problem(web, path, quote=QUOTE):
    return sources.verify(web.url("a.test", path), [quote], [web.host("a.test")])[0].problem


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.2", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
        *("100.64.0.1", "192.0.0.8", "224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1"),
        *(
            "fd12::1",
            "ff02::1",
            "::ffff:10.1.2.3",
            "64:ff9b::a01:203",
            "2002:a01:203::",
            "::a01:203",
        ),
    ],
)
def test_private_addresses_are_known_in_every_form(address):
    assert not fetching.is_public(address)


@pytest.mark.parametrize("address", ["11.1.2.3", "::ffff:11.1.2.3", "64:ff9b::b01:203", "2a00::1"])
def test_public_addresses_are_known(address):
    assert fetching.is_public(address)


@pytest.mark.parametrize(
    ("url", "allowed", "why"),
    [
        ("http://127.0.0.1:PORT/", [], "not a public address"),
        ("http://a.test:PORT/", ["b.test", "a.test:1"], "not a public address"),
        ("http://b.test@a.test:PORT/", ["a.test"], "not a plain http"),
        ("ftp://a.test:PORT/", ["a.test"], "not a plain http"),
        ("README.md", [], "not a plain http"),
        ("http://a.test:port/", ["a.test"], "cannot be read"),
    ],
)
def test_the_guard_refuses_before_any_connection(web, monkeypatch, url, allowed, why):
    monkeypatch.setattr(socket, "create_connection", lambda *_, **__: pytest.fail("It connected."))
    with pytest.raises(fetching.Unfetched, match=why):
        fetching.fetch(url.replace("PORT", str(web.server_port)), allowed)


def test_a_redirect_is_guarded_too_and_counts_for_the_site_where_it_ends(web):
    web.pages["/out"] = 302, {"Location": web.url("www.b.test", "/")}, ""
    assert "not a public address" in problem(web, "/out") and web.hits == ["/out"]
    (source,) = sources.verify(web.url("a.test", "/out"), [QUOTE], ["a.test", "WWW.b.test"])
    assert (source.site, source.problem) == ("b.test", "")


@pytest.mark.parametrize(
    ("page", "why"),
    [
        (PAGE, ""),
        ((200, {"Content-Type": "text/plain; charset=utf-16"}, QUOTE.encode("utf-16")), ""),
        (PAGE.replace("4.5", "45"), "the quotation is not on the page"),
        (f"<script>{QUOTE}</script><!-- {QUOTE} -->", "the quotation is not on the page"),
        ((404, {}, PAGE), "the server answered 404"),
        (
            (200, {"Content-Type": "application/pdf"}, PAGE),
            "it is application/pdf, and only text is read",
        ),
        ((302, {"Location": "/"}, ""), "it redirects more than 5 times"),
        ((200, {}, PAGE.encode() * 30_000), "it is larger than 2 MB"),
    ],
    ids=range(8),
)
def test_a_quotation_counts_only_where_a_reader_would_see_it(web, page, why):
    web.pages["/"] = page
    assert problem(web, "/") == why


def test_a_scrap_or_an_echo_of_the_address_is_no_quotation(web):
    assert "fewer than 20" in problem(web, "/", "Delivery")
    assert "part of the address" in problem(web, "/?q=" + QUOTE.replace(" ", "+"))


def test_the_checked_address_is_asked_directly_and_by_the_pages_name(web, monkeypatch):
    resolve, names, hosts = socket.getaddrinfo, [], []
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda *a, **k: names.append(a[0]) or resolve(*a, **k)
    )
    monkeypatch.setenv("http_proxy", web.url("proxy.test", ""))

    def page(handler):
        hosts.append(handler.headers["Host"])
        handler.wfile.write(f"HTTP/1.0 200 OK\r\n\r\n{QUOTE}".encode())

    web.pages["/"] = page
    assert problem(web, "/") == ""
    assert (names, hosts) == (["a.test", "127.0.0.1"], [web.host("a.test")])


@pytest.mark.parametrize("start", [b"X-Slow: ", b"\r\n"], ids=["headers", "body"])
def test_a_server_that_drips_is_given_up(web, start):
    def drip(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n" + start)
        while True:
            handler.wfile.write(b".")
            time.sleep(0.05)

    web.pages["/"] = drip
    with pytest.raises(fetching.Unfetched, match="more than 0.5 s"):
        fetching.fetch(web.url("a.test", "/"), ["a.test"], 0.5)


def test_https_needs_a_certificate_for_that_name(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a.test -addext"
    names = "subjectAltName=DNS:a.test", "-keyout", key, "-out", certificate
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with serving(monkeypatch, {"/": PAGE}, tls) as web:
        assert problem(web, "/") == ""
        with pytest.raises(fetching.Unfetched, match="CERTIFICATE_VERIFY_FAILED"):
            fetching.fetch(web.url("b.test", "/"), ["b.test"])


def test_a_site_is_a_registered_domain():
    urls = "https://docs.example.co.uk/a", "http://EXAMPLE.co.uk.:81", "https://other.co.uk"
    assert [*map(sources.site, urls)] == ["example.co.uk", "example.co.uk", "other.co.uk"]
