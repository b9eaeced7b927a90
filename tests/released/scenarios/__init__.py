"""The runs in the stores, each under its scenario's name.

A release and the current code both run these files, so they use only the public API. The stores hold what the
scenarios said when they were recorded: after an edit, record each release again. The stores also hold the
names of these modules, in classes' names, objects' fingerprints and unnamed crews' identities.
"""

from tests.released.play import Scenario
from tests.released.scenarios import agents, memories, people, starts, stops, tasks

SCENARIOS = {
    value.name: value
    for module in (stops, people, agents, tasks, starts, memories)
    for value in vars(module).values()
    if isinstance(value, Scenario)
}
