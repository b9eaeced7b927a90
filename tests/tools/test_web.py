"""The web tools. Names resolve only through a fake resolver, and it only ever answers with this file's server."""

import asyncio
import gzip
import socket
import ssl
from types import SimpleNamespace

import pytest
import trustme
from aiohttp import web

from crewrt.errors import DefinitionError, ToolError
from crewrt.tools import PDFSearchTool, ScrapeWebsiteTool, SerperDevTool, WebsiteSearchTool
from crewrt.tools.web import is_public
from tests.pdf import make_pdf

PAGE = """<html><head><title>Shop</title><style>p {}</style><script>if (a<b) x("</p>")</script></head><body>
<h1>Caf&eacute;   <b>Ö</b>l</h1><table><tr><th>Plan<th>Price<tr><td>Pro<td>$10</table>
<pre>if x:\n    y</pre><!-- no --><footer>Call\n555</footer>"""


@pytest.fixture
async def site(monkeypatch):
    site = SimpleNamespace(requests=[], lookups=[], replies={}, authority=trustme.CA())

    def resolve(host, port, *args, **kwargs):
        host = host.decode() if isinstance(host, bytes) else host
        site.lookups.append(host)
        if host == "missing.test":
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port or 0))]

    async def answer(request):
        site.requests.append(SimpleNamespace(headers=request.headers, path=request.path, body=await request.read()))
        if "to" in request.query:
            return web.Response(status=302, headers={"Location": request.query["to"]})
        reply = site.replies.get(request.path, lambda _: web.Response(text=PAGE, content_type="text/html"))(request)
        return await reply if asyncio.iscoroutine(reply) else reply

    runner = web.ServerRunner(web.Server(answer, handler_cancellation=True))
    await runner.setup()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    site.authority.issue_cert("good.test").configure_cert(tls)
    for context in (None, tls):
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
    site.port, site.tls_port = (address[1] for address in runner.addresses)
    site.url = f"http://good.test:{site.port}"
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setenv("no_proxy", "*")
    yield site
    await runner.cleanup()


def scrape(url, **options):
    return ScrapeWebsiteTool(**{"allowed_hosts": ["good.test"], **options}).arun(website_url=url)


async def test_a_page_comes_back_as_all_of_its_visible_text(site):
    assert await scrape(site.url) == "Shop\nCafé Öl\nPlan | Price\nPro | $10\nif x:\n    y\nCall 555"


@pytest.mark.parametrize(
    ("body", "kind", "text"),
    [
        ("<p>日本".encode("shift_jis"), "text/html; charset=Shift_JIS", "日本"),
        ('<meta charset="windows-1251"><p>Да'.encode("cp1251"), "text/html", "Да"),
        ("<p>“é”".encode("cp1252"), "text/html; charset=ISO-8859-1", "“é”"),
        ("\ufeff<p>é".encode(), "text/html", "é"),
        (("<p>" + "é" * 20_000).encode(), "text/html", "é" * 20_000),
        (b'{"a": "<b>"}', "application/json", '{"a": "<b>"}'),
        (b"", "text/html", "[The page has no text. It may need JavaScript.]"),
        ("<p>é".encode("utf-16"), "text/html", "é"),
        ("\ufeff<p>é".encode(), "text/html; charset=ISO-8859-1", "é"),
    ],
    ids=range(9),
)
async def test_text_is_read_as_the_page_declares(site, body, kind, text):
    site.replies["/"] = lambda _: web.Response(body=body, headers={"Content-Type": kind})
    assert await scrape(site.url) == text


@pytest.mark.parametrize("host", ["good.test", "127.0.0.1", "localhost", "2130706433", "user@good.test"])
async def test_a_local_address_is_refused_by_default(site, host):
    with pytest.raises(ToolError, match="private or local"):
        await ScrapeWebsiteTool().arun(website_url=f"http://{host}:{site.port}/")
    assert site.requests == []


def test_only_the_public_internet_counts_as_public():
    """Nothing is contacted here: these are strings given to a pure function."""
    private = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 192.0.0.200 :: ::1"
    private += " fe80::1%1 fc00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 2002:7f00:1::"
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["11.1.1.1", "2600::1", "::ffff:11.1.1.1", "64:ff9b::11.1.1.1"]))


async def test_each_redirect_is_checked(site):
    assert "Shop" in await scrape(f"{site.url}/?to=/next")
    with pytest.raises(ToolError, match=r"inner\.test is a private"):
        await scrape(f"{site.url}/?to=http://inner.test:{site.port}/admin")
    with pytest.raises(ToolError, match="Only http"):
        await scrape(f"{site.url}/?to=ftp://good.test:{site.port}/")
    assert [request.path for request in site.requests] == ["/", "/next", "/", "/"]


async def test_the_address_that_was_checked_is_the_one_connected_to(site, monkeypatch):
    checked = []
    monkeypatch.setattr("crewrt.tools.web.is_public", lambda address: not checked.append(address))
    await ScrapeWebsiteTool().arun(website_url=f"{site.url}/?to=http://other.test:{site.port}/")
    assert checked == ["127.0.0.1"] * 2
    assert site.lookups == ["good.test", "other.test"]  # a second lookup could give another answer
    assert [request.headers["Host"] for request in site.requests] == [f"{host}:{site.port}" for host in site.lookups]


async def test_the_certificate_is_checked_against_the_name(site, monkeypatch, tmp_path):
    site.authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert "Shop" in await scrape(f"good.test:{site.tls_port}")
    with pytest.raises(ToolError, match="CERTIFICATE_VERIFY_FAILED"):
        await scrape(f"https://good.test:{site.tls_port}/?to=https://other.test:{site.tls_port}/", allow_private=True)


async def test_credentials_go_only_to_the_users_site(site, monkeypatch):
    monkeypatch.setenv("SESSION", "c00kie")
    secrets = {"headers": {"X-Key": "s3cret", "User-Agent": "me"}, "cookies": {"name": "id", "value": "SESSION"}}
    tool = ScrapeWebsiteTool(f"{site.url}/?to=http://other.test:{site.port}/", allow_private=True, **secrets)
    await tool.arun()
    sent = [[request.headers.get(name) for name in ("X-Key", "Cookie", "User-Agent")] for request in site.requests]
    assert sent == [["s3cret", "id=c00kie", "me"], [None, None, "me"]]
    assert tool.spec.parameters["properties"] == {}
    assert "s3cret" not in repr(tool)
    with pytest.raises(DefinitionError, match="any site"):
        ScrapeWebsiteTool(**secrets)


async def test_size_is_capped_for_endless_and_compressed_bodies(site):
    async def endless(request):
        response = web.StreamResponse(headers={"Content-Type": "text/plain"})
        await response.prepare(request)
        while True:
            await response.write(b"a" * 4096)
            await asyncio.sleep(0)

    headers = {"Content-Encoding": "gzip", "Content-Type": "text/plain"}
    site.replies = {
        "/endless": endless,
        "/gzip": lambda _: web.Response(body=gzip.compress(b"a" * 10**6), headers=headers),
    }
    for path in site.replies:
        assert await scrape(site.url + path, max_bytes=5) == "aaaaa\n[Only the first 5 bytes of the page were read.]"
    assert await scrape(f"{site.url}/gzip") == "a" * 10**6


async def test_time_is_capped(site):
    site.replies["/"] = lambda _: asyncio.Event().wait()
    with pytest.raises(ToolError, match=r"within 0\.1 s"):
        await scrape(site.url, timeout=0.1)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ({"status": 404}, "HTTP 404"),
        ({"body": b"%PDF", "content_type": "application/pdf"}, "not a text page"),
        ({"status": 302, "headers": {"Location": "/"}}, "redirected more than"),
        ({"text": "<b>" * 5000, "content_type": "text/html"}, "nested"),
        ({"text": "plain", "headers": {"Content-Encoding": "gzip"}}, "Cannot read"),
    ],
    ids=range(5),
)
async def test_a_bad_page_is_a_tool_error(site, reply, said):
    site.replies["/"] = lambda _: web.Response(**reply)
    with pytest.raises(ToolError, match=said):
        await scrape(site.url)


async def test_a_bad_url_is_a_tool_error(site):
    for url in ("", "file:///notes.txt", "http://[", f"http://missing.test:{site.port}", "http://good.test:port"):
        with pytest.raises(ToolError):
            await scrape(url)
    assert site.requests == []


async def test_serper_sends_the_users_options_and_retries_a_rate_limit(site, monkeypatch):
    hits = [{"title": str(n), "link": "l", "imageUrl": "data:..."} for n in range(3)]
    replies = [web.json_response({"news": hits, "credits": 1}), web.Response(status=429)]
    site.replies["/news"] = lambda _: replies.pop()
    tool = SerperDevTool(base_url=site.url, n_results=2, country="fr", locale="", search_type="news")
    monkeypatch.setenv("SERPER_API_KEY", "k3y\n")
    assert await tool.arun(search_query="é") == {"news": [{"title": "0", "link": "l"}, {"title": "1", "link": "l"}]}
    assert site.requests[1].body.decode() == '{"q":"é","num":2,"gl":"fr"}'
    assert site.requests[1].headers["X-API-KEY"] == "k3y"
    assert tool.spec.name == "search_the_internet_with_serper"


async def test_serper_names_the_variable_and_never_the_key(site):
    with pytest.raises(ToolError, match="SERPER_API_KEY"):
        await SerperDevTool(base_url=site.url).arun(query="x")
    site.replies["/search"] = lambda _: web.json_response({"message": "s3cret is wrong"}, status=403)
    tool = SerperDevTool(base_url=site.url, api_key="s3cret")
    with pytest.raises(ToolError, match=r"403.*SERPER_API_KEY") as caught:
        await tool.arun(search_query="x")
    assert "s3cret" not in f"{caught.value} {tool!r}"


async def test_a_website_is_fetched_once_and_cited_without_its_query(site):
    tool = WebsiteSearchTool(f"{site.url}/?key=k3y", allowed_hosts=["good.test"])
    for _ in range(2):
        found = await tool.arun(search_query="price of Pro")
        assert found.startswith(f"[Source: {site.url}/, heading Café Öl]") and "Pro | $10" in found
    assert len(site.requests) == 1 and "k3y" not in tool.description


async def test_a_search_tools_encoding_holds_for_a_url_that_declares_none(site):
    site.replies["/a"] = lambda _: web.Response(body="Crème brûlée".encode("cp1252"), content_type="text/plain")
    search = WebsiteSearchTool(f"{site.url}/a", allowed_hosts=["good.test"], encoding="cp1252")
    assert (await search.arun(search_query="crème")).endswith("Crème brûlée")


async def test_a_pdf_is_searched_at_its_url(site):
    pdf = make_pdf("The warranty lasts two years from purchase.")
    site.replies["/a"] = lambda _: web.Response(body=pdf, content_type="application/pdf")
    found = await PDFSearchTool(allowed_hosts=["good.test"]).arun(query="warranty", pdf=f"{site.url}/a")
    assert found.startswith(f"[Source: {site.url}/a, page 1]")
    with pytest.raises(ToolError, match="max_bytes"):
        await PDFSearchTool(f"{site.url}/a", allowed_hosts=["good.test"], max_bytes=50).arun(query="warranty")


async def test_the_search_tools_refuse_private_addresses_as_the_scraper_does(site):
    for search in (
        WebsiteSearchTool(site.url).arun(search_query="x"),
        WebsiteSearchTool().arun(search_query="x", website=site.url),
        PDFSearchTool().arun(query="x", pdf=site.url),
    ):
        with pytest.raises(ToolError, match="private or local"):
            await search
    assert site.requests == []
    with pytest.raises(ToolError, match=r"other\.test is a private"):
        url = f"{site.url}/?to=http://other.test:{site.port}/"
        await WebsiteSearchTool(allowed_hosts=["good.test"]).arun(search_query="x", website=url)
