"""These tests need LangChain and CrewAI, which `.ci/compat` installs in an environment of their own."""

import os

from tests.llm.conftest import fresh, server  # noqa: F401

os.environ.update(CREWAI_DISABLE_TELEMETRY="true", OTEL_SDK_DISABLED="true", LANGSMITH_TRACING="false")
