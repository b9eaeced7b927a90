"""A virtual environment for each framework, kept between runs. Delete the cache folder to get newer versions."""

import compileall
import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "crewrt-benchmarks"
CREWRT = ("--editable", str(CHECKOUT))


def install(requirements: tuple[str, ...]) -> Path:
    """The folder of an environment that holds these packages and nothing else, with bytecode compiled."""
    key = [sys.version, *requirements]
    if requirements == CREWRT:
        key += tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
        compileall.compile_dir(CHECKOUT / "crewrt", quiet=1)
    folder = CACHE / hashlib.sha256(repr(key).encode()).hexdigest()[:12]
    if not (folder / "installed").exists():
        print(f"Installing {' '.join(requirements)} in {folder}", file=sys.stderr)
        python = str(folder / "bin" / "python")
        if shutil.which("uv"):
            options, installer = ["--without-pip"], ["uv", "pip", "install", "--python", python, "--compile-bytecode"]
        else:
            options, installer = [], [python, "-m", "pip", "install"]
        subprocess.run([sys.executable, "-m", "venv", "--clear", *options, folder], check=True)
        subprocess.run([*installer, "--quiet", *requirements], check=True, stdout=sys.stderr)
        (folder / "installed").touch()
    return folder


def versions(folder: Path) -> dict[str, str]:
    installed = distributions(path=[str(path) for path in folder.glob("lib/*/site-packages")])
    return {package.name.lower().replace("_", "-"): package.version for package in installed}


def variables(home: str) -> dict[str, str]:
    """A sample's whole environment: none of the caller's keys, proxies or settings, and nothing that phones home."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": home,
        "AGNO_TELEMETRY": "false",
        "CREWAI_DISABLE_TELEMETRY": "true",
        "CREWAI_DISABLE_VERSION_CHECK": "true",
        "CREWAI_TRACING_ENABLED": "false",
        "LANGSMITH_TRACING": "false",
        "OPENAI_AGENTS_DISABLE_TRACING": "true",
        "OTEL_SDK_DISABLED": "true",
    }
