"""The table of providers, and how a model's name becomes an address and a key."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from crewrt.errors import DefinitionError
from crewrt.llm.http import Endpoint
from crewrt.validation import nearest

Api = Literal["chat", "responses", "anthropic", "gemini"]
Headers = tuple[tuple[str, str], ...]

NO_KEY_NEEDED = 'To run with no key or server, use the model "local/HuggingFaceTB/SmolLM2-135M-Instruct".'
OPENAI_MODEL = r"(ft:)?(gpt-(?!oss)|chatgpt|o\d\b|codex|text-embedding-)"


class Provider(NamedTuple):
    """One row of the table. `keys` and `urls` are environment variables, of which the first that is set counts."""

    url: str
    keys: str
    urls: str
    api: Api = "chat"
    key_header: str = "authorization"
    version: str = ""  # added to an address that has none
    needs_key: bool = True
    schemas: bool = True  # takes a JSON schema for the answer
    pdfs: bool = False
    prices: str = ""  # its id in genai-prices, where that is not its name


# fmt: off
PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL OPENAI_API_BASE", pdfs=True),
    "anthropic": Provider("https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL ANTHROPIC_API_BASE",
                          api="anthropic", key_header="x-api-key", version="v1", pdfs=True),
    "gemini": Provider("https://generativelanguage.googleapis.com", "GEMINI_API_KEY GOOGLE_API_KEY",
                       "GOOGLE_GEMINI_BASE_URL GEMINI_API_BASE", api="gemini", key_header="x-goog-api-key",
                       version="v1beta", pdfs=True, prices="google"),
    "vertex_ai": Provider("https://aiplatform.googleapis.com", "VERTEX_API_KEY GOOGLE_API_KEY",
                          "GOOGLE_VERTEX_BASE_URL", api="gemini", key_header="x-goog-api-key",
                          version="v1/publishers/google", pdfs=True, prices="google"),
    "azure": Provider("", "AZURE_API_KEY AZURE_OPENAI_API_KEY", "AZURE_ENDPOINT AZURE_OPENAI_ENDPOINT AZURE_API_BASE",
                      key_header="api-key"),
    "bedrock": Provider("", "AWS_BEARER_TOKEN_BEDROCK", "BEDROCK_API_BASE", prices="aws"),
    "cerebras": Provider("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY", "CEREBRAS_BASE_URL CEREBRAS_API_BASE"),
    "dashscope": Provider("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY",
                          "DASHSCOPE_BASE_URL DASHSCOPE_API_BASE", schemas=False),
    "deepinfra": Provider("https://api.deepinfra.com/v1/openai", "DEEPINFRA_API_KEY",
                          "DEEPINFRA_BASE_URL DEEPINFRA_API_BASE"),
    "deepseek": Provider("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL DEEPSEEK_API_BASE",
                         schemas=False),
    "fireworks_ai": Provider("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY FIREWORKS_AI_API_KEY",
                             "FIREWORKS_API_BASE", prices="fireworks"),
    "groq": Provider("https://api.groq.com", "GROQ_API_KEY", "GROQ_BASE_URL GROQ_API_BASE", version="openai/v1"),
    "hosted_vllm": Provider("http://localhost:8000", "VLLM_API_KEY HOSTED_VLLM_API_KEY",
                            "VLLM_BASE_URL HOSTED_VLLM_API_BASE", version="v1", needs_key=False),
    "huggingface": Provider("https://router.huggingface.co/v1", "HF_TOKEN HUGGINGFACE_API_KEY", "HUGGINGFACE_API_BASE"),
    "lm_studio": Provider("http://localhost:1234", "LM_STUDIO_API_KEY", "LM_STUDIO_API_BASE", version="v1",
                          needs_key=False),
    "mistral": Provider("https://api.mistral.ai/v1", "MISTRAL_API_KEY", "MISTRAL_API_BASE"),
    "nvidia_nim": Provider("https://integrate.api.nvidia.com/v1", "NVIDIA_NIM_API_KEY NVIDIA_API_KEY",
                           "NVIDIA_NIM_API_BASE", version="v1"),
    "ollama": Provider("http://localhost:11434", "OLLAMA_API_KEY", "OLLAMA_HOST OLLAMA_API_BASE", version="v1",
                       needs_key=False),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY",
                           "OPENROUTER_BASE_URL OPENROUTER_API_BASE", pdfs=True),
    "together_ai": Provider("https://api.together.xyz/v1", "TOGETHER_API_KEY TOGETHERAI_API_KEY",
                            "TOGETHER_AI_API_BASE", prices="together"),
    "xai": Provider("https://api.x.ai/v1", "XAI_API_KEY", "XAI_API_BASE", prices="x-ai"),
    "zai": Provider("https://api.z.ai/api/paas/v4", "ZAI_API_KEY", "ZAI_API_BASE", schemas=False),
}
# fmt: on
_ALIASES = {
    "azure_openai": "azure",
    "claude": "anthropic",
    "fireworks": "fireworks_ai",
    "google": "gemini",
    "ollama_chat": "ollama",
    "together": "together_ai",
    "vertex": "vertex_ai",
    "vllm": "hosted_vllm",
}
_BARE_NAMES = {"openai": OPENAI_MODEL, "anthropic": r"claude-", "gemini": r"gemini-"}
_HOSTS = {row.url.split("/")[2]: name for name, row in PROVIDERS.items() if row.url.startswith("https")}
_HOSTS |= {"api.together.ai": "together_ai", "dashscope.aliyuncs.com": "dashscope"}


@dataclass(slots=True, repr=False)
class Route:
    """Where requests for one model go. `provider` is a key of `PROVIDERS`, and `model` has no prefix."""

    provider: str
    model: str
    api: Api
    base: SplitResult
    headers: dict[str, str]
    secrets: list[str]
    advice: str
    owner: str
    """Marks opaque state as this model's, so that no other is sent it."""
    official: bool
    """The address is the provider's own."""
    _endpoints: dict[str, Endpoint] = field(default_factory=dict)

    def endpoint(self, path: str) -> Endpoint:
        """The endpoint at `path` under the provider's address, such as "embeddings"."""
        if path not in self._endpoints:
            base = self.base
            url = f"{base.scheme}://{base.netloc}{base.path}/{path}"
            if base.query:
                url += ("&" if "?" in path else "?") + base.query
            name = f"{self.model} at {base.netloc}"
            self._endpoints[path] = Endpoint(url, self.headers, name, self.secrets, self.advice)
        return self._endpoints[path]


@lru_cache(maxsize=256)
def split_name(model: str, provider: str | None = None) -> tuple[str, str]:
    """The provider that `model` names, or "" if it names none, and the name that goes on the wire."""
    model = model.strip()
    prefix, _, rest = model.partition("/")
    prefix = _ALIASES.get(prefix.lower(), prefix.lower())
    if provider:
        provider = _ALIASES.get(provider.lower(), provider.lower())
        if provider not in PROVIDERS and provider != "local":
            raise DefinitionError(
                f'There is no provider {provider!r}. For an OpenAI-compatible one, pass provider="openai" and base_url.'
            )
        return provider, rest if rest and prefix == provider else model
    if rest and (prefix in PROVIDERS or prefix == "local"):
        return prefix, rest
    return next((name for name, pattern in _BARE_NAMES.items() if re.match(pattern, model)), ""), model


def _from_environment(names: str) -> str:
    for name in names.split():
        if value := os.environ.get(name, "").strip():
            return value
    return ""


def find_route(
    model: str,
    base_url: str | None = None,
    api_key: str | None = None,
    *,
    provider: str | None = None,
    api: Api | None = None,
    api_version: str | None = None,
    headers: Headers = (),
) -> Route:
    """The route to `model`, as the environment stands now. Raises a `DefinitionError` that says what to set."""
    named, model = split_name(model, provider)
    row = PROVIDERS[named or "openai"]
    url = base_url or _from_environment(row.urls)
    if not api_key:
        # The environment's key goes only to the provider that it is for, or to the address set beside it.
        host = url and _host_provider(url)
        paired = not base_url or (named and not host) or any(os.environ.get(it) == url for it in row.urls.split())
        api_key = _from_environment(f"{PROVIDERS[host].keys if host else ''} {row.keys if paired else ''}")
    if named == "azure":
        api_version = api_version or _from_environment("AZURE_API_VERSION")
    return _route(named, model, url, api_key, api, api_version, headers)


@lru_cache(maxsize=256)
def _host_provider(url: str) -> str:
    return _HOSTS.get(_parse(url).hostname or "", "")


def _parse(url: str) -> SplitResult:
    url = url.strip()
    if "://" not in url:
        url = f"https://{url}" if re.fullmatch(r"[\w.-]+\.[a-z]{2,}(/.*)?", url) else f"http://{url}"
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in parts.netloc:
            return parts
    except ValueError:
        pass
    raise DefinitionError('A model\'s base URL must look like "https://host/v1". Correct base_url or its variable.')


@lru_cache(maxsize=256)
def _route(named: str, model: str, url: str, key: str, api: Api | None, version: str | None, extra: Headers) -> Route:
    row = PROVIDERS[named or "openai"]
    if not (url or (named and row.url)):
        raise DefinitionError(_no_address(named, model))
    if named == "ollama" and re.fullmatch(r"[\w.-]+", url) and not _host_provider(url):
        url += ":11434"
    base = _parse(url or row.url)
    hosted = _host_provider(url or row.url)
    provider = hosted or named or "openai"
    keys = PROVIDERS[provider].keys.split()[0]
    key = key.strip()
    if not (key or extra) and row.needs_key and (hosted or provider == "azure"):
        raise DefinitionError(f"There is no key for {model}. Set {keys}, or pass LLM(api_key=...). {NO_KEY_NEEDED}")

    # Google serves chat completions too, under /openai.
    api = api or ("chat" if row.api == "gemini" and "/openai" in base.path else row.api)
    headers = {"anthropic-version": "2023-06-01"} if api == "anthropic" else {}
    if key:
        name = row.key_header if api == row.api or row.api == "chat" else "authorization"
        headers[name] = f"Bearer {key}" if name == "authorization" else key
    login, _, netloc = base.netloc.rpartition("@")
    if login:
        headers["authorization"] = f"Basic {b64encode(unquote(login).encode()).decode()}"
    headers.update((name.lower(), value.strip()) for name, value in extra)
    for name, value in headers.items():
        if not ((name + value).isascii() and (name + value).isprintable()):
            raise DefinitionError(f"The key or {name!r} header for {model} has a line break or a non-ASCII character.")

    given = [key, base.password or "", *headers.values(), *(value for _, value in parse_qsl(base.query))]
    advice = f"Check api_key or {keys}." if key else "No key was sent: pass LLM(api_key=...)."
    base = _complete(base._replace(netloc=netloc), named, model, api, version)
    secrets = sorted({text for text in given if len(text) >= 8 and not re.match(r"\d{4}-\d\d-", text)}, key=len)
    owner = f"{api} {base.hostname} {model}"
    return Route(provider, model, api, base, headers, secrets[::-1], advice, owner, bool(hosted))


def _complete(base: SplitResult, provider: str, model: str, api: Api, api_version: str | None) -> SplitResult:
    """`base` with what people leave out added, and the endpoint that they paste in removed."""
    path = re.sub(r"(/chat/completions|/responses|/messages|/embeddings)?/*$", "", base.path, count=1)
    query = base.query
    if not path and base.hostname in _HOSTS:
        provider = _HOSTS[base.hostname]
        path = urlsplit(PROVIDERS[provider].url).path
    if provider == "azure":
        if not path:
            path = f"/openai/deployments/{quote(model, safe='')}" if api_version and api == "chat" else "/openai/v1"
        if not path.endswith("/v1") and "api-version" not in query:
            query = "&".join(filter(None, [query, f"api-version={quote(api_version or '2024-10-21')}"]))
    version = PROVIDERS["ollama" if base.port == 11434 else provider or "openai"].version
    if version and not re.search(r"/v\d", path):
        path += f"/{version}"
    return base._replace(path=path, query=query)


def _no_address(provider: str, model: str) -> str:
    if provider:
        return f"There is no address for {model}. Set {PROVIDERS[provider].urls.split()[0]}, or pass LLM(base_url=...)."
    meant = "/" in model and nearest(model.partition("/")[0], [*PROVIDERS, "local"])
    return (
        f"The model {model!r} names no provider that crewrt knows. {f'Did you mean {meant!r}? ' if meant else ''}"
        'Write it as "provider/name" (openai/, anthropic/, gemini/, ollama/ and so on), or give the address of an '
        f"OpenAI-compatible server in OPENAI_BASE_URL or LLM(base_url=...). {NO_KEY_NEEDED}"
    )
