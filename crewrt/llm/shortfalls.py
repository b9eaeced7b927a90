"""Fitting a request to what one model takes, and noticing when it did not read all of it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from crewrt.errors import ContextOverflowError, ModelError
from crewrt.llm.history import file_part, parts_of, system_prompt, text_of
from crewrt.llm.request import Request
from crewrt.log import logger
from crewrt.messages import Message, Reply, ReturnedFile, text_size

_REFUSED = r"(?:not|n't) (?:\w+ )?(?:support|allow|enabl|accept|permit)|unsupported|unknown variant|only supported"
_SYSTEM = r"system[ _](?:role|message|prompt|instruction)|developer instruction|['\"`]system['\"`]|role\W+system"
_ONLY_TWO_ROLES = r"roles must alternate|only user and assistant roles"
_MEDIA = r"image|vision|multi-?modal|\bpdf\b|\bfile\b|content\W+must be a string"
_NO_MEDIA = _REFUSED + r"|not a multi-?modal|must be a string|no endpoints|missing data|invalid|could not process"
_LEAST_TOKEN = r"[A-Za-z]{1,12}|\d{1,3}|[^\x00-\x7f]{1,4}"  # no tokenizer makes much fewer of a text
_NOTICEABLE_LOSS = 500
_LEAST_READ = 32  # a smaller count is a placeholder
_WINDOWS = [2**power for power in range(10, 19)]
_WINDOW_MARGIN = 8


@dataclass(slots=True)
class Shortfalls:
    """What a model has shown that it cannot do."""

    model: str
    system_role: bool = False
    files: bool = False
    """It refused a file that a tool returned."""
    long_prompts: bool = False

    def fit(self, request: Request, accepts: Callable[[str], bool]) -> Request:
        messages = request.messages
        for message in messages:
            if "files" in message:
                messages = _with_files_shown(messages, lambda media_type: not self.files and accepts(media_type))
                break
        if self.system_role:
            messages = _without_system_role(messages)
        return request if messages is request.messages else replace(request, messages=messages)

    def learn(self, error: ModelError, request: Request, sent: Request) -> bool:
        """Whether `error` refuses something in `sent` that `fit` will leave out of `request` from now on."""
        if error.status not in (None, 200, 400, 404, 415, 422, 500):  # llama.cpp gives 500 for a template's error
            return False
        said = str(error).lower()
        refuses_role = re.search(_ONLY_TWO_ROLES, said) or (re.search(_SYSTEM, said) and re.search(_REFUSED, said))
        if refuses_role and system_prompt(sent.messages):
            self.system_role = True
            return True
        if re.search(_MEDIA, said) and re.search(_NO_MEDIA, said) and _count_files(sent) > _count_files(request):
            self.files = True
            logger().warning(f"{self.model} refused a file that a tool returned, and is not shown any more: {error}")
            return True
        return False

    def check_read(self, sent: Request, reply: Reply) -> ContextOverflowError | None:
        """Some servers drop what does not fit their window, and answer as if all were well.

        A count that stops at a window's size proves it. Any other low count may be only bad counting.
        """
        read = reply.usage.prompt_tokens if reply.usage else 0
        if read < _LEAST_READ or text_size(sent.messages) < max(read * 6, read + _NOTICEABLE_LOSS):
            return None
        fills_window = any(abs(read - window) <= _WINDOW_MARGIN for window in _WINDOWS)
        if self.long_prompts and not fills_window:
            return None
        least = sum(len(re.findall(_LEAST_TOKEN, text_of(message))) for message in sent.messages)
        if least <= read * 1.2 + _NOTICEABLE_LOSS:
            return None
        problem = (
            f"{self.model} read only {read:,} tokens of a prompt of {least:,} or more, so its server seems to have "
            "cut the prompt. Raise the server's context window, or set context_budget."
        )
        if not self.long_prompts:
            self.long_prompts = True
            logger().warning(problem)
        return ContextOverflowError(problem) if fills_window else None


def _count_files(request: Request) -> int:
    return sum("text" not in part for message in request.messages for part in parts_of(message))


def _without_system_role(messages: Sequence[Message]) -> Sequence[Message]:
    """With the system prompt at the start of the first user's message."""
    system = system_prompt(messages)
    rest = [message for message in messages if message["role"] not in ("system", "developer")]
    if not system:
        return rest
    if not rest or rest[0]["role"] != "user":
        return [{"role": "user", "content": system}, *rest]
    content = rest[0].get("content") or ""
    joined = f"{system}\n\n{content}" if isinstance(content, str) else [{"type": "text", "text": system}, *content]
    return [{**rest[0], "content": joined}, *rest[1:]]


def _with_files_shown(messages: Sequence[Message], accepts: Callable[[str], bool]) -> list[Message]:
    """Most providers take only text from a tool, so its files follow the turn's results, in a user's message."""
    shown: list[Message] = []
    parts: list[Message] = []
    for message in messages:
        if parts and message["role"] != "tool":
            shown.append({"role": "user", "content": parts})
            parts = []
        plain = {key: value for key, value in message.items() if key != "files"}
        file: ReturnedFile
        for file in message.get("files", ()):
            if accepts(file["type"]):
                parts.append({"type": "text", "text": f"The tool {message['name']} returned {file['name']}:"})
                parts.append(file_part(file["name"], file["type"], file["base64"]))
            else:
                plain["content"] += "\n" + file.get("text", f"[{file['name']} is not shown: you cannot read it.]")
        shown.append(plain)
    if parts:
        shown.append({"role": "user", "content": parts})
    return shown
