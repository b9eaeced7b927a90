"""The decorators that say when each method of a flow runs."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple, TypeVar, overload

from crewrt.errors import DefinitionError
from crewrt.llm import ModelSetting
from crewrt.log import logger
from crewrt.validation import as_list

F = TypeVar("F", bound=Callable[..., Any])

_WIRING = "_crewrt_wiring"
PERSISTENCE = "_crewrt_persistence"


class MethodName(str):
    """The name of a method that was given as itself, and so cannot mean a label."""

    __slots__ = ()


class Condition(NamedTuple):
    """Each part is the name of a method, a router's label, or another condition."""

    needs_all: bool
    parts: tuple["str | Condition", ...]

    def names(self) -> Iterator[str]:
        for part in self.parts:
            yield from (part,) if isinstance(part, str) else part.names()

    def is_met(self, arrived: Collection[str]) -> bool:
        met = (part in arrived if isinstance(part, str) else part.is_met(arrived) for part in self.parts)
        return all(met) if self.needs_all else any(met)


Trigger = str | Enum | Condition | Callable[..., Any]


class Feedback(NamedTuple):
    message: str
    emit: Sequence[str]
    llm: ModelSetting | None
    default_outcome: str | None
    metadata: Mapping[str, Any]
    provider: Any


@dataclass(slots=True)
class Wiring:
    """What the decorators say of one method."""

    is_start: bool = False
    routes: bool = False
    labels: Sequence[str] = ()
    condition: Condition | None = None
    feedback: Feedback | None = None
    persistence: list[Any] = field(default_factory=list)
    """Holds the one that `persist` was given, or None for the default. Empty if it does not persist."""

    @property
    def is_router(self) -> bool:
        return self.routes or bool(self.feedback and self.feedback.emit)


def or_(*conditions: Trigger) -> Condition:
    """A condition that is met by whichever of these methods or labels fires first.

    Args:
        *conditions: Methods, their names, routers' labels, or other conditions.
    """
    return _combined(conditions, needs_all=False)


def and_(*conditions: Trigger) -> Condition:
    """A condition that is met once all of these methods or labels have fired. In a loop, each must fire again.

    Args:
        *conditions: Methods, their names, routers' labels, or other conditions.
    """
    return _combined(conditions, needs_all=True)


def start(condition: Trigger | None = None) -> Any:
    """Run this method when the flow is kicked off.

    Args:
        condition: Run it when this is met instead. If every start method has a condition, they run at kickoff too.
    """
    if callable(condition) and not _wiring_of(condition):  # a bare @start
        return start()(condition)
    return _marking(condition, is_start=True)


def listen(condition: Trigger) -> Callable[[F], F]:
    """Run this method when a condition is met. If it takes an argument, it gets the result that met the condition.

    Args:
        condition: A method, its name, a router's label, or `or_` and `and_` of those.
    """
    _check_given(condition, "listen")
    return _marking(condition)


def router(
    condition: Trigger | None = None, *, emit: Sequence[str] = (), paths: Sequence[str] = ()
) -> Callable[[F], F]:
    """Like `listen`, but the method returns a label, and the methods that listen for that label run next.

    Args:
        condition: As for `listen`. Leave it out under `@start()`.
        emit: Its labels, for the plot, where they cannot be read from its code.
        paths: An older name for `emit`.
    """
    _check_given(condition, "router")
    return _marking(condition, routes=True, labels=[label_of(label) for label in as_list(emit or paths)])


def human_feedback(
    message: str,
    emit: Sequence[str] | None = None,
    llm: ModelSetting | None = None,
    default_outcome: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    provider: Any = None,
    learn: bool = False,
) -> Callable[[F], F]:
    """Show this method's result to a person. Its listeners get a `HumanFeedbackResult`.

    Args:
        message: What they are asked.
        emit: Labels, one of which is chosen from their words. That makes the method a router.
        llm: The model that chooses. The default is the MODEL variable.
        default_outcome: The label for blank feedback.
        metadata: Data of your own, for the provider and the result.
        provider: A `HumanFeedbackProvider`, in place of the flow's `human_handler` or the terminal.
        learn: Not implemented.
    """
    if not isinstance(message, str):
        raise DefinitionError('Write @human_feedback(message="..."), with what the person is to be asked.')
    if learn:
        raise DefinitionError("human_feedback(learn=True) is not implemented. Save the feedback with a Memory.")
    labels = [label_of(label) for label in emit or ()]
    if default_outcome is not None and label_of(default_outcome) not in labels:
        raise DefinitionError(f"default_outcome={default_outcome!r} is not among the labels in emit: {labels}.")
    default = default_outcome and label_of(default_outcome)
    return _marking(None, feedback=Feedback(message, labels, llm, default, metadata or {}, provider))


@overload
def persist(persistence: F, /) -> F: ...
@overload
def persist(persistence: Any = None, verbose: bool = False) -> Callable[[F], F]: ...
def persist(persistence: Any = None, verbose: bool = False) -> Any:
    """Save the state under its id, for a later kickoff to load: after this method, or on a class, after every one.

    Args:
        persistence: Where to save it. The default is the flow's own persistence, or else its run store.
        verbose: Ignored.
    """
    if callable(persistence) and not hasattr(persistence, "load_state"):  # a bare @persist
        return persist()(persistence)

    def mark(marked: F) -> F:
        if isinstance(marked, type):
            setattr(marked, PERSISTENCE, [persistence])
            return marked
        return _marking(None, persistence=[persistence])(marked)

    return mark


def label_of(label: object) -> str:
    return str(label.value if isinstance(label, Enum) else label)


def wiring_of(kind: type) -> dict[str, Wiring]:
    """A class's flow methods, its bases' included. An override with no decorator keeps its place in the flow."""
    found: dict[str, Wiring] = {}
    for base in reversed(kind.__mro__):
        for name, member in vars(base).items():
            if wiring := _wiring_of(member):
                found[name] = wiring
            elif name in found and not callable(member):
                del found[name]
    for name, wiring in found.items():
        if not (wiring.is_start or wiring.condition):
            problem = f"{kind.__name__}.{name} would never run. Give it @start() or a condition."
            if not wiring.routes:
                raise DefinitionError(problem)
            logger().warning(problem)  # CrewAI takes a bare @router(), and the rest of the flow may not need it
    return found


def _wiring_of(member: object) -> Wiring | None:
    wiring = getattr(member, "__dict__", {}).get(_WIRING) if callable(member) else None
    return wiring if isinstance(wiring, Wiring) else None


def _check_given(condition: Trigger | None, decorator: str) -> None:
    if callable(condition) and not _wiring_of(condition):
        name = getattr(condition, "__name__", condition)
        raise DefinitionError(
            f"@{decorator} was given {name!r}, which is no flow method. Write @{decorator}(METHOD or LABEL), and "
            "give that method @start() or @listen(...)."
        )


def _combined(conditions: Sequence[Trigger], *, needs_all: bool) -> Condition:
    if not conditions:
        raise DefinitionError("or_ and and_ need at least one method or label.")
    parts: list[str | Condition] = []
    for each in conditions:
        if isinstance(each, Condition):
            parts.append(each)
        elif isinstance(each, str | Enum):
            parts.append(label_of(each))
        elif callable(each):
            parts.append(MethodName(each.__name__))
        else:
            raise DefinitionError(f"A condition is a method, a label, or_(...) or and_(...), not {each!r:.60}.")
    return Condition(needs_all, tuple(parts))


def _marking(condition: Trigger | None, **settings: Any) -> Callable[[F], F]:
    def mark(method: F) -> F:
        wiring = vars(method).setdefault(_WIRING, Wiring())
        for name, value in settings.items():
            setattr(wiring, name, value)
        if condition is not None:
            added = condition if isinstance(condition, Condition) else or_(condition)
            wiring.condition = or_(wiring.condition, added) if wiring.condition else added
        return method

    return mark
