"""Taking out of a reply the reasoning and the chat template's tokens that a server left in."""

import re
from collections.abc import Sequence

from crewrt.llm.history import text_of
from crewrt.messages import Message

_BLOCKS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "<mm:think>": "</mm:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel>thought": "<channel|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
}
_CHANNELS = ("<|channel|>", "<|start|>assistant")
_FINAL = "<|channel|>final<|message|>"
OPENINGS = _BLOCKS | dict.fromkeys(_CHANNELS, _FINAL)
"""What may open a reply's reasoning, and what the answer then comes after."""

_OPENERS = tuple(_BLOCKS)
_PLAIN_WORDS = ("<thinking>", "<thought>")  # no template's own, so a user may have chosen them as a format
_LONE_CLOSERS = ("</think>", "</seed:think>", "</mm:think>", "[/THINK]", "◁/think▷", "<channel|>")
_STARTS = ("<|START_RESPONSE|>", "<|begin_of_solution|>", "<|im_start|>assistant\n")
_ENDS = (
    *("<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|end|>", "<|return|>", "<|endoftext|>", "<end_of_turn>"),
    *("<turn|>", "<｜end▁of▁sentence｜>", "<|END_RESPONSE|>", "<|end_of_solution|>"),
)
_MESSAGE_END = r"<\|(?:end|return|call)\|>|(?=<\|start\|>|<\|channel\|>)|\Z"


def without_reasoning(text: str, prompt: Sequence[Message]) -> str:
    """The answer in `text`. A tag that the answer only mentions, or that `prompt` asks for, is left where it is."""
    start = text.lstrip()
    # gpt-oss, with its special tokens dropped
    if start.startswith("analysis") and (last := re.search(r"assistant(?:final|commentary (?=to=))", start)):
        return start[last.end() :].lstrip()
    if "<" not in text and "◁" not in text and "THINK]" not in text:  # every tag has one of these
        return text
    if any(start.startswith(tag) and _asks_for(tag, prompt) for tag in _PLAIN_WORDS):
        return _without_tokens(text)
    if start.startswith(_OPENERS):
        text = _after_blocks(start, prompt)
    elif start.startswith(_CHANNELS):
        text = _without_analysis(start)
    elif (final := _unquoted(text, f"<|end|><|start|>assistant{_FINAL}")) is not None:
        text = text[final:]
    else:
        text = _after_lone_closer(text)
    return _without_tokens(text)


def _asks_for(tag: str, prompt: Sequence[Message]) -> bool:
    return any(tag in text_of(message) for message in prompt if message["role"] not in ("assistant", "tool"))


def _after_blocks(text: str, prompt: Sequence[Message]) -> str:
    position = 0
    while opener := next((tag for tag in _OPENERS if text.startswith(tag, position)), None):
        closed = re.compile(re.escape(_BLOCKS[opener]) + r"\s*").search(text, position)
        if closed is None:
            return ""
        position = closed.end()
    answer = text[position:]
    is_wrapped = answer.startswith("<answer>") and answer.rstrip().endswith("</answer>")  # by Hunyuan and GLM
    if is_wrapped and not _asks_for("<answer>", prompt):
        return answer.rstrip().removeprefix("<answer>").removesuffix("</answer>").strip()
    return answer


def _without_analysis(text: str) -> str:
    """gpt-oss writes messages, each on a channel. One that is addressed to a tool is kept as it is, to be read."""
    said: list[str] = []
    position = 0
    while (body := text.find("<|message|>", position)) >= 0:
        header = text[position:body]
        if "to=" in header:
            return "\n".join([*said, text[position:]])
        body += len("<|message|>")
        end = re.compile(_MESSAGE_END).search(text, body)
        assert end is not None
        if "final" in header:
            return text[body : end.start()]
        if "analysis" not in header:
            said.append(text[body : end.start()])
        position = end.end()
    return "\n".join(said)


def _after_lone_closer(text: str) -> str:
    """Some chat templates write the opening tag into the prompt, so that only the closing one is seen."""
    for closer in _LONE_CLOSERS:
        end = _unquoted(text, closer)
        if end is None:
            continue
        thought, answer = text[: end - len(closer)], text[end:]
        if any(opener in thought for opener in _OPENERS):
            continue
        starts_line = thought.endswith("\n") or not thought.strip()
        ends_sentence = thought.rstrip(" ").endswith((".", "!", "?", "。"))
        in_sentence = thought.endswith(" ") or answer.startswith((" ", ".", ",", '"', "'", ")"))
        if ends_sentence or not in_sentence or (starts_line and not answer.startswith(" ")):
            return answer.lstrip()
    return text


def _unquoted(text: str, tag: str) -> int | None:
    """Where the first `tag` ends, unless it is in code, quotes, bold type, a table or a JSON answer."""
    start = text.find(tag)
    if start < 0:
        return None
    before = text[:start]
    line = before.rpartition("\n")[2]
    if before.count("```") % 2 or any(line.count(mark) % 2 for mark in ("`", '"', "**")):
        return None
    after = text[start + len(tag) :]
    if after.startswith("</") or (line.startswith("|") and after.lstrip(" ").startswith("|")):
        return None
    if line and before.lstrip().startswith(("{", "['", '["', "[{", "<tool_call>", "<function")):
        return None
    return start + len(tag)


def _without_tokens(text: str) -> str:
    for token in _STARTS:
        text = text.removeprefix(token)
    ending = text.rstrip()
    for token in _ENDS if ending.endswith(_ENDS) else ():
        # After a space, it is a word of the answer's last sentence.
        if ending.endswith(token) and not ending.endswith(f" {token}") and ending != token:
            return ending.removesuffix(token).rstrip()
    return text
