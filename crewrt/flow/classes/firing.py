"""Which methods run next. It depends only on the order in which they finish, so a resume can work it out again."""

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from crewrt.errors import DefinitionError
from crewrt.flow.classes.wiring import MethodName, Wiring
from crewrt.validation import nearest


@dataclass(slots=True, eq=False)
class Invocation:
    """One call of a method, after `number` others of it."""

    name: str
    number: int
    source: "Invocation | None" = None
    """The call that met its condition."""
    lap: int = 0
    """How many repeated calls of routers led to it."""
    cascade: "_Cascade | None" = None


class _Signal(NamedTuple):
    name: str
    source: Invocation
    is_label: bool


@dataclass(slots=True)
class _Cascade:
    """After a method its routers run one by one. Only then do its listeners, and those of the routers."""

    signals: list[_Signal] = field(default_factory=list)
    routers: deque[tuple[str, Invocation]] = field(default_factory=deque)


class Firing:
    def __init__(self, flow_name: str, methods: Mapping[str, Wiring]) -> None:
        self.flow_name, self.methods = flow_name, methods
        self.calls: Counter[str] = Counter()
        self._hearers: dict[str, list[str]] = {}
        self._arrived: dict[str, set[str]] = {name: set() for name in methods}
        self._fired: dict[str, tuple[int, set[str]]] = {}
        """For a listener on `or_`: the lap in which it last fired, and the sources that have come since."""
        for name, wiring in methods.items():
            for heard in dict.fromkeys(wiring.condition.names() if wiring.condition else ()):
                self._hearers.setdefault(heard, []).append(name)

    def begin(self) -> list[Invocation]:
        starts = [name for name, wiring in self.methods.items() if wiring.is_start]
        if not starts:
            raise DefinitionError(f"The flow {self.flow_name!r} has no @start() method.")
        if not any(wiring.is_router for wiring in self.methods.values()):
            for heard in self._hearers.keys() - self.methods.keys():
                raise self._unheard_of(heard, "which is no method of it, and it has no @router to give a label")
        plain = [name for name in starts if self.methods[name].condition is None]
        return [self._invoke(name, None) for name in plain or starts]

    def finish(self, call: Invocation, label: str | None) -> list[Invocation]:
        """The calls that can start now."""
        cascade, call.cascade, call.source = call.cascade or _Cascade(), None, None
        signals = [_Signal(label, call, True)] if label is not None else []
        if label != call.name:
            signals.insert(0, _Signal(call.name, call, False))
        for signal in signals:
            cascade.signals.append(signal)
            cascade.routers += [(name, call) for name in self._triggered(signal, routers=True)]
        if cascade.routers:
            router = self._invoke(*cascade.routers.popleft())
            router.cascade = cascade
            return [router]
        triggered = ((name, signal) for signal in cascade.signals for name in self._triggered(signal, routers=False))
        return [self._invoke(name, signal.source) for name, signal in triggered]

    def check_end(self, last: Invocation, result: object) -> None:
        """Raise if the flow has ended early over a slip, which would otherwise pass for its end."""
        if last.name in self._hearers or self.methods[last.name].is_router:
            return
        unmet = [
            heard
            for heard, hearers in self._hearers.items()
            if heard not in self.methods and not any(self.calls[name] for name in hearers)
        ]
        if isinstance(result, str) and result in unmet:
            raise DefinitionError(
                f"{self.flow_name}.{last.name} returned the label {result!r}, but is no router. Give it @router."
            )
        for heard in unmet:
            if nearest(heard, [last.name], 0.85):
                raise self._unheard_of(heard, "which is no method of it, and no router gave that label")

    def _unheard_of(self, heard: str, why: str) -> DefinitionError:
        meant = nearest(heard, self.methods)
        hint = f" Did you mean {meant!r}?" if meant else ""
        return DefinitionError(f"{self.flow_name}.{self._hearers[heard][0]} listens for {heard!r}, {why}.{hint}")

    def _invoke(self, name: str, source: Invocation | None) -> Invocation:
        call = Invocation(name, self.calls[name], source, source.lap if source else 0)
        call.lap += call.number > 0 and self.methods[name].is_router
        self.calls[name] += 1
        return call

    def _triggered(self, signal: _Signal, *, routers: bool) -> list[str]:
        names = []
        for name in self._hearers.get(signal.name, ()):
            wiring, arrived = self.methods[name], self._arrived[name]
            if wiring.is_router != routers or not self._hears(wiring, signal):
                continue
            assert wiring.condition is not None
            arrived.add(signal.name)
            if wiring.condition.is_met(arrived):
                arrived.clear()
                if wiring.condition.needs_all or wiring.routes or self._is_first(name, signal):
                    names.append(name)
        return names

    def _hears(self, wiring: Wiring, signal: _Signal) -> bool:
        """A method may be named after the label that it listens for. Then that text means only the label."""
        if wiring.condition is None or signal.name not in self._hearers.get(signal.name, ()):
            return True
        names = [name for name in wiring.condition.names() if name == signal.name]
        return any(isinstance(name, MethodName) != signal.is_label for name in names)

    def _is_first(self, name: str, signal: _Signal) -> bool:
        """A listener on `or_` fires for the first of its sources, once each time round a loop."""
        lap, since = self._fired.get(name, (-1, set()))
        if signal.is_label or signal.source.lap > lap or signal.name in since:
            self._fired[name] = signal.source.lap, {signal.name}
            return True
        since.add(signal.name)
        return False
