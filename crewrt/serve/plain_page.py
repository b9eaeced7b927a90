"""The frame of the two small pages: signing in, and the API's reference."""

from crewrt.report.page import policy_hash

_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
body { max-width: 52rem; margin: 3rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; font: 600 1.1rem ui-monospace, monospace; overflow-wrap: anywhere; }
pre { overflow-x: auto; padding: .75rem; border-radius: 6px; background: #8882; font-size: .85rem; }
th, td { padding: .2rem 1rem .2rem 0; text-align: start; vertical-align: top; }
input, button { font: inherit; padding: .4rem .75rem; }
summary { cursor: pointer; }
"""


def plain_page(title: str, body: str, script: str = "") -> str:
    policy = f"default-src 'none'; style-src {policy_hash(_STYLE)}; base-uri 'none'; form-action 'none'"
    if script:
        policy += f"; script-src {policy_hash(script)}; connect-src 'self'"
        body += f'<script type="module">{script}</script>'
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f'<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title><style>{_STYLE}</style></head><body><h1>{title}</h1>{body}</body></html>"
    )
