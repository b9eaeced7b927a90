"""The page that the server gives a browser."""


def app_html() -> str:
    """One document that needs no other file."""
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; connect-src 'self'">"""
        '<title>crewrt</title><a href="docs">The API</a></html>'
    )
