"""An agent's own wording around who it is and what it is asked."""

import re
from collections.abc import Mapping

from crewrt.definitions.agent import AgentDefinition
from crewrt.llm import LLM, BaseLLM
from crewrt.text import as_text

_SYSTEM = r"\{\{ *\.System *\}\}"
_PROMPT = r"\{\{ *\.Prompt *\}\}|\{input\}"
_RESPONSE = r"\{\{ *\.Response *\}\}"


def templates_of(agent: AgentDefinition) -> dict[str, str] | None:
    """Those that it has, as they are recorded."""
    given = {"system": agent.system_template, "prompt": agent.prompt_template, "response": agent.response_template}
    return {name: as_text(template) for name, template in given.items() if template} or None


def apply_templates(
    templates: Mapping[str, str], fields: Mapping[str, str], persona: str, request: str
) -> tuple[str, str]:
    """The persona and the request in the agent's own words. A template with no slot for one does not drop it."""
    if system := templates.get("system"):
        if re.search(rf"{_SYSTEM}|\{{role\}}", system):
            persona = _fill(system, fields, _SYSTEM, persona)
        else:
            persona = f"{persona}\n\n{_fill(system, fields, _SYSTEM, '')}"
    if prompt := templates.get("prompt"):
        if not re.search(_PROMPT, prompt):
            prompt += "\n\n{input}"
        request = _fill(prompt, fields, _PROMPT, request)
    if lead := re.split(_RESPONSE, templates.get("response", ""))[0]:
        request += "\n" + _fill(lead, fields, _RESPONSE, "")
    return persona, request


def with_stop(llm: BaseLLM, agent: AgentDefinition) -> BaseLLM:
    """What follows the slot in a response template marks the end of a reply."""
    if not (agent.response_template and isinstance(llm, LLM)):
        return llm
    end = "".join(re.split(_RESPONSE, agent.response_template)[1:]).strip()
    return llm.model_copy(update={"stop": [*llm.stop, end]}) if end else llm


def _fill(template: str, fields: Mapping[str, str], slot: str, content: str) -> str:
    """In one pass, so that nothing in the content is taken for a slot."""
    pattern = rf"{slot}|\{{(?P<field>{'|'.join(fields)})\}}"
    return re.sub(pattern, lambda found: fields.get(found["field"], content), template)
