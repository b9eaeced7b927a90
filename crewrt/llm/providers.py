"""The table of providers, and how a model's name becomes an address and a key."""

import os
import re
from base64 import b64encode
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from crewrt.errors import DefinitionError
from crewrt.llm import clouds, signin
from crewrt.llm.clouds import CLOUDS, Site, from_environment
from crewrt.llm.route import Api as Api
from crewrt.llm.route import Route as Route
from crewrt.llm.route import check_headers, key_headers
from crewrt.validation import nearest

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
    tokens: str = ""  # variables that hold a bearer token, read after `keys`


# fmt: off
PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL OPENAI_API_BASE", pdfs=True),
    "anthropic": Provider("https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL ANTHROPIC_API_BASE",
                          api="anthropic", key_header="x-api-key", version="v1", pdfs=True,
                          tokens="ANTHROPIC_AUTH_TOKEN"),
    "gemini": Provider("https://generativelanguage.googleapis.com", "GEMINI_API_KEY GOOGLE_API_KEY",
                       "GOOGLE_GEMINI_BASE_URL GEMINI_API_BASE", api="gemini", key_header="x-goog-api-key",
                       version="v1beta", pdfs=True, prices="google"),
    "vertex_ai": Provider("https://aiplatform.googleapis.com", "VERTEX_API_KEY GOOGLE_API_KEY",
                          "GOOGLE_VERTEX_BASE_URL", api="gemini", key_header="x-goog-api-key",
                          pdfs=True, prices="google"),
    "azure": Provider("", "AZURE_API_KEY AZURE_OPENAI_API_KEY", "AZURE_ENDPOINT AZURE_OPENAI_ENDPOINT AZURE_API_BASE",
                      key_header="api-key", tokens="AZURE_OPENAI_AD_TOKEN AZURE_AD_TOKEN"),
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
_PASTED = r"(/chat/completions|/responses|/messages|/embeddings|/api/chat|/api/generate)?/*$"
_ACCESS_TOKEN = r"eyJ[\w-]+\.[\w-]+\.|ya29\."  # Entra's and Google's


class _Key(NamedTuple):
    """A fixed key, or word that one will be fetched for each request."""

    value: str = ""
    is_bearer: bool = False
    is_fetched: bool = False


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


def find_route(
    model: str,
    base_url: str | None = None,
    api_key: str | signin.KeyFunction | None = None,
    *,
    provider: str | None = None,
    api: Api | None = None,
    api_version: str | None = None,
    headers: Headers = (),
    project: str | None = None,
    location: str | None = None,
    credentials: object = None,
) -> Route:
    """The route to `model`, as the environment stands now. Raises a `DefinitionError` that says what to set."""
    named, model = split_name(model, provider)
    is_moved = named == "gemini" and not base_url and bool(project or credentials or clouds.gemini_is_on_vertex())
    if is_moved:
        named = "vertex_ai"
    row = PROVIDERS[named or "openai"]
    url = base_url or from_environment(row.urls)
    source = None
    if callable(api_key):
        key, source = _Key(is_fetched=True), signin.from_function(api_key)
    else:
        key = _Key(api_key) if api_key else _environments_key(named, url, base_url)
    site = None
    if named in CLOUDS:
        site = clouds.find_site(named, url, project, location or getattr(credentials, "region_name", None))
        # Vertex AI serves neither Claude nor a chosen project for an API key that was meant for Gemini.
        wants_project = named == "vertex_ai" and (clouds.is_claude(model) or project or (is_moved and site.project))
        if not api_key and (credentials is not None or wants_project):
            key = _Key()
        if not (key.value or source) and _signs_in(named, model, url, site, headers, credentials):
            key, source = _Key(is_fetched=True), signin.sign_in(named, credentials, site.location)
            site = site._replace(project=site.project or clouds.OWN_PROJECT)
        elif key.value and not (wants_project or re.match(_ACCESS_TOKEN, key.value)) and named == "vertex_ai":
            site = Site()
        if named == "azure":
            api_version = api_version or from_environment("AZURE_API_VERSION")
    elif project or credentials is not None:
        raise DefinitionError(
            f"{model} is not on Azure, Bedrock or Vertex AI, so it takes no project or credentials. Pass its key as "
            'api_key or in headers, and OpenAI\'s project as headers={"OpenAI-Project": ...}.'
        )
    route = _route(named, model, url, key, api, api_version, headers, site)
    return replace(route, token_source=source) if source else route


def _environments_key(named: str, url: str, base_url: str | None) -> _Key:
    """The environment's key goes only to the provider that it is for, or to the address set beside it."""
    row = PROVIDERS[named or "openai"]
    host = url and _host_provider(url)
    paired = not base_url or (named and not host) or any(os.environ.get(it) == url for it in row.urls.split())
    if key := from_environment(f"{PROVIDERS[host].keys if host else ''} {row.keys if paired else ''}"):
        return _Key(key)
    return _Key(from_environment(row.tokens) if paired or host == named else "", is_bearer=True)


def _signs_in(cloud: str, model: str, url: str, site: Site, headers: Headers, credentials: object) -> bool:
    """Whether a model that has no key is to get one from its cloud's library."""
    if credentials is None:
        if any(re.search(r"authorization|key|token", name, re.IGNORECASE) for name, _ in headers):
            return False
        is_gateway = cloud != "azure" and url and not clouds.is_own_host(_parse(url))
        is_placed = site.project if cloud == "vertex_ai" else site.location
        if is_gateway and not (is_placed and signin.is_installed(cloud)):
            return False  # it may need no key
        if headers and not signin.is_installed(cloud):
            return False
    if (cloud == "azure" and not url) or (cloud == "bedrock" and not site.location):
        raise DefinitionError(_no_address(cloud, model))
    if not (signin.is_installed(cloud) or (cloud == "azure" and credentials is not None)):
        raise DefinitionError(
            f"There is no key for {model}. Set {PROVIDERS[cloud].keys.split()[0]}, or pass LLM(api_key=...). To sign "
            f"in instead, install crewrt's {signin.EXTRAS[cloud]}."
        )
    return True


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
def _route(
    named: str, model: str, url: str, key: _Key, api: Api | None, version: str | None, extra: Headers, site: Site | None
) -> Route:
    row = PROVIDERS[named or "openai"]
    url = url or (clouds.regional_address(named, site) if site else "")
    if not (url or (named and row.url)):
        raise DefinitionError(_no_address(named, model))
    if named == "ollama" and re.fullmatch(r"[\w.-]+", url) and not _host_provider(url):
        url += ":11434"
    if named == "bedrock":
        model = re.sub(r"^(converse|invoke)/", "", model)  # LiteLLM's choice of API
    base = _parse(url or row.url)
    base = base._replace(path=re.sub(_PASTED, "", base.path, count=1))
    hosted = _host_provider(url or row.url)
    provider = hosted or named or "openai"
    keys = PROVIDERS[provider].keys.split()[0]
    value = key.value.strip()
    if not (value or key.is_fetched or extra) and row.needs_key and (hosted or provider == "azure"):
        raise DefinitionError(f"There is no key for {model}. Set {keys}, or pass LLM(api_key=...). {NO_KEY_NEEDED}")

    api = api or _usual_api(named, model, base)
    key_header = row.key_header if api == row.api or row.api == "chat" else "authorization"
    if named == "bedrock" and api == "anthropic":
        key_header = "x-api-key"
    if value and (key.is_bearer or (named in CLOUDS and re.match(_ACCESS_TOKEN, value))):
        key_header = "authorization"
    headers = {"anthropic-version": "2023-06-01"} if api == "anthropic" and named != "vertex_ai" else {}
    if value:
        headers |= key_headers(key_header, value)
    login, _, netloc = base.netloc.rpartition("@")
    if login:
        headers["authorization"] = f"Basic {b64encode(unquote(login).encode()).decode()}"
    headers.update((name.lower(), text.strip()) for name, text in extra)
    check_headers(headers, model)

    given = [value, base.password or "", *headers.values(), *(text for _, text in parse_qsl(base.query))]
    advice = f"Check api_key or {keys}." if value else "No key was sent: pass LLM(api_key=...)."
    if key.is_fetched:
        advice = "Check the api_key function."
        if site:
            advice = f"Check the sign-in and what it is allowed to do, or set {keys}."
    base, deployment = base._replace(netloc=netloc), ""
    if named == "azure" and not hosted:
        base, deployment = clouds.azure_base(base, model, api, version)
    elif named == "bedrock":
        base = clouds.bedrock_base(base, api)
    elif provider == "vertex_ai":
        base = clouds.vertex_base(base, api, site or Site())
        if api == "anthropic" and "/projects/" not in base.path and clouds.is_own_host(base):
            raise DefinitionError(f"There is no project for {model}. Set GOOGLE_CLOUD_PROJECT or LLM(project=...).")
    else:
        base = _complete(base, named, api)
    secrets = sorted({text for text in given if len(text) >= 8 and not re.match(r"\d{4}-\d\d-", text)}, key=len)
    owner = f"{api} {base.hostname} {model}"
    return Route(
        provider, model, api, base, headers, secrets[::-1], advice, owner, bool(hosted), key_header, deployment
    )


def _usual_api(named: str, model: str, base: SplitResult) -> Api:
    api = PROVIDERS[named or "openai"].api
    if api == "gemini" and "/openai" in base.path:  # Google serves chat completions too
        return "chat"
    if clouds.speaks_messages(named, model, base):
        return "anthropic"
    if base.hostname not in _HOSTS and (named == "ollama" or (base.port == 11434 and api == "chat")):
        return "ollama"
    return api


def _complete(base: SplitResult, provider: str, api: Api) -> SplitResult:
    """`base` with what people leave out added."""
    path = base.path
    if not path and base.hostname in _HOSTS:
        provider = _HOSTS[base.hostname]
        path = urlsplit(PROVIDERS[provider].url).path
    if api == "ollama":
        return base._replace(path=re.sub(r"/(v1|api)$", "", path))
    version = PROVIDERS["ollama" if base.port == 11434 else provider or "openai"].version
    if version and not re.search(r"/v\d", path):
        path += f"/{version}"
    return base._replace(path=path)


def _no_address(provider: str, model: str) -> str:
    if provider == "bedrock":
        return f"There is no region for {model}. Set AWS_REGION, or pass LLM(location=...)."
    if provider:
        return f"There is no address for {model}. Set {PROVIDERS[provider].urls.split()[0]}, or pass LLM(base_url=...)."
    meant = "/" in model and nearest(model.partition("/")[0], [*PROVIDERS, "local"])
    return (
        f"The model {model!r} names no provider that crewrt knows. {f'Did you mean {meant!r}? ' if meant else ''}"
        'Write it as "provider/name" (openai/, anthropic/, gemini/, ollama/ and so on), or give the address of an '
        f"OpenAI-compatible server in OPENAI_BASE_URL or LLM(base_url=...). {NO_KEY_NEEDED}"
    )
