"""Comparing with recorded text in which a marker stands for a part that is hidden, or that varies."""

import re
from collections import Counter, defaultdict

from crewrt.run.masking import MARKER
from crewrt.testing.hiding import HIDDEN
from crewrt.testing.tape import ANYTHING, Prompt, Said, Tape


class Gaps:
    def __init__(self, tape: Tape) -> None:
        markers = [HIDDEN, ANYTHING]
        if tape.run is not None:  # on any other tape it is what the crew sent, and a test is to notice if that ends
            markers.append(MARKER)
        self._marker = re.compile(f"({'|'.join(map(re.escape, markers))})")
        self._filled = {tape.root: [tape.root]}

        # A message with a gap is filed under its rarest whole word, or each row of a batch would meet every other.
        words = {
            prompt: [word for word in _words(prompt.last) if not self._marker.search(word)]
            for prompt in tape.root.walk()
            if prompt.last and self._marker.search(str(prompt.last))
        }
        counts = Counter(word for each in words.values() for word in each)
        self._by_word: defaultdict[tuple[Prompt | None, str], list[Prompt]] = defaultdict(list)
        for prompt, each in words.items():
            self._by_word[prompt.before, min(each, key=counts.__getitem__)].append(prompt)

    def filled_by(self, asked: Prompt) -> list[Prompt]:
        """The prompts that differ from `asked` only in their gaps."""
        unseen = []
        while asked.before and asked not in self._filled:
            unseen.append(asked)
            asked = asked.before
        found = self._filled[asked]
        for prompt in reversed(unseen):
            assert prompt.last is not None
            found = [longer for earlier in found for longer in self._continued(earlier, prompt.last)]
            self._filled[prompt] = found
        return found

    def is_same(self, recorded: object, asked: object) -> bool:
        if recorded == asked:
            return True
        if isinstance(recorded, str) and isinstance(asked, str):
            return self._fills(recorded, asked)
        if isinstance(recorded, dict) and isinstance(asked, dict):
            return recorded.keys() == asked.keys() and all(self.is_same(recorded[key], asked[key]) for key in recorded)
        if isinstance(recorded, list | tuple) and isinstance(asked, list | tuple):
            return len(recorded) == len(asked) and all(map(self.is_same, recorded, asked))
        return False

    def _continued(self, earlier: Prompt, said: Said) -> list[Prompt]:
        found = [earlier.longer[said]] if said in earlier.longer else []
        for word in _words(said):
            for prompt in self._by_word.get((earlier, word), ()):
                if prompt.last != said and self.is_same(prompt.last, said):
                    found.append(prompt)
        return found

    def _fills(self, recorded: str, asked: str) -> bool:
        """Each stretch is taken at its first occurrence, so that many gaps cannot make this slow."""
        first, *rest = self._marker.split(recorded)
        if not (rest and asked.startswith(first)):
            return False
        position = len(first)
        for index in range(0, len(rest), 2):
            gap, stretch = rest[index : index + 2]
            found = asked.find(stretch, position)
            if index + 2 == len(rest):
                found = len(asked) - len(stretch) if asked.endswith(stretch) else -1
            if found < position or (gap == HIDDEN and re.search(r"\s", asked[position:found])):
                return False
            position = found + len(stretch)
        return True


def _words(said: Said) -> list[str]:
    """Each once. The empty one is for a message that has no other."""
    return [*dict.fromkeys(said.text.split()), ""]
