"""Where Azure, Bedrock and Vertex AI serve a model, given its region, project or deployment."""

import os
import re
from typing import NamedTuple
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlencode

from crewrt.errors import DefinitionError

CLOUDS = ("azure", "bedrock", "vertex_ai")
OWN_PROJECT = "{project}"
"""Stands in an address for the project that Google's credentials name."""

_REGIONS = {
    "bedrock": "AWS_REGION AWS_DEFAULT_REGION AWS_REGION_NAME",
    "vertex_ai": "GOOGLE_CLOUD_LOCATION VERTEXAI_LOCATION CLOUD_ML_REGION",
}
_PROJECTS = "GOOGLE_CLOUD_PROJECT VERTEXAI_PROJECT ANTHROPIC_VERTEX_PROJECT_ID"


class Site(NamedTuple):
    """The part of a cloud that serves a model. Whatever is not known is empty."""

    project: str = ""
    location: str = ""


def from_environment(names: str) -> str:
    """The value of the first of these variables that is set."""
    for name in names.split():
        if value := os.environ.get(name, "").strip():
            return value
    return ""


def find_site(cloud: str, url: str, project: str | None, location: str | None) -> Site:
    """The project and region as they were given, or else as the address or the environment has them."""
    if not location and (in_address := re.search(r"\bbedrock[\w-]*\.([a-z]+(-[a-z]+)+-\d+)\.", url)):
        location = in_address[1]
    location = location or from_environment(_REGIONS.get(cloud, ""))
    if not re.fullmatch(r"[a-z0-9-]*", location):  # it becomes a part of the host's name
        raise DefinitionError(f"{location!r} is not a region. Write it like 'us-east-1' or 'europe-west4'.")
    if cloud == "vertex_ai":
        return Site(project or from_environment(_PROJECTS), location)
    return Site("", location)


def gemini_is_on_vertex() -> bool:
    return from_environment("GOOGLE_GENAI_USE_ENTERPRISE GOOGLE_GENAI_USE_VERTEXAI").lower() in ("true", "1")


def is_claude(model: str) -> bool:
    return "claude-" in model


def is_own_host(base: SplitResult) -> bool:
    return (base.hostname or "").endswith((".amazonaws.com", ".api.aws", ".googleapis.com"))


def regional_address(cloud: str, site: Site) -> str:
    """The cloud's own address for a region, or "" if no region is named."""
    if cloud == "bedrock" and site.location:
        return f"https://bedrock-runtime.{site.location}.amazonaws.com"
    if cloud == "vertex_ai" and site.location in ("us", "eu"):
        return f"https://aiplatform.{site.location}.rep.googleapis.com"
    if cloud == "vertex_ai" and site.location not in ("", "global"):
        return f"https://{site.location}-aiplatform.googleapis.com"
    return ""


def speaks_messages(cloud: str, model: str, base: SplitResult) -> bool:
    """Whether this is Claude in Anthropic's format. A gateway to Bedrock may serve it as chat completions instead."""
    if cloud == "bedrock" and base.path and not is_own_host(base):
        return "/anthropic" in base.path
    return cloud in ("bedrock", "vertex_ai") and is_claude(model)


def azure_base(base: SplitResult, model: str, api: str, version: str | None) -> tuple[SplitResult, str]:
    """The address under which `api` is served, and the deployment if the given address names one."""
    query = dict(parse_qsl(base.query))
    root, named, deployment = base.path.partition("/deployments/")
    if base.path.endswith("/v1"):
        return base, ""
    if named or not root or root.endswith("/openai"):
        root, version = root or "/openai", query.get("api-version", version)
        if api != "chat" or not (named or version):  # a deployment's own path serves no Responses API
            query.pop("api-version", None)
            return base._replace(path=f"{root}/v1", query=urlencode(query)), unquote(deployment)
        base = base._replace(path=f"{root}/deployments/{deployment or quote(model, safe='')}")
    query.setdefault("api-version", version or "2024-10-21")
    return base._replace(query=urlencode(query)), unquote(deployment)


def bedrock_base(base: SplitResult, api: str) -> SplitResult:
    path = base.path
    if api == "anthropic":
        if not path or is_own_host(base):
            return base._replace(path="/anthropic/v1")
        return base._replace(path=re.sub(r"/anthropic$", "/anthropic/v1", path))
    if is_own_host(base) and (not path or path.startswith("/anthropic")):
        path = "/v1" if "bedrock-mantle" in base.netloc else "/openai/v1"
    return base._replace(path=path)


def vertex_base(base: SplitResult, api: str, site: Site) -> SplitResult:
    """The publisher's address. With no project, it is the one that takes API keys."""
    path = base.path
    if api not in ("gemini", "anthropic") or "/publishers/" in path:
        return base
    if not re.search(r"/v\d", path):
        path += "/v1"
    elif not (site.project or "/projects/" in path):
        return base
    if site.project and "/projects/" not in path:
        path += f"/projects/{quote(site.project, safe=':{}')}/locations/{site.location or 'global'}"
    return base._replace(path=f"{path}/publishers/{'anthropic' if api == 'anthropic' else 'google'}")
