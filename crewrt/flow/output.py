"""A flow's result in the form of a crew's, for the command line and workers."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import to_json

from crewrt.journal import places
from crewrt.journal.entries import Charge
from crewrt.journal.reader import Tree
from crewrt.journal.results import Results
from crewrt.journal.spending import Spending, total_usage
from crewrt.journal.values import readable
from crewrt.outputs import CrewOutput, Output


class FlowOutput(CrewOutput):
    """A flow's result, with its run's id and usage. `raw` is its text, and `json_dict` its data unless it is text."""

    value: Annotated[Any, SkipJsonSchema()] = Field(default=None, exclude=True, description="What the flow returned.")


def flow_output(run_id: str, tree: Tree, value: Any, charges: Sequence[Charge]) -> FlowOutput:
    """For a run that has its result. If the flow returned a crew's output, this has that one's text and data."""
    output = FlowOutput(value=value, run_id=run_id, token_usage=total_usage(charges), record=Spending(charges))
    data = readable(Results(tree).at(places.FLOW))
    if isinstance(value, Output):
        output.raw, output.pydantic, output.json_dict = value.raw, value.pydantic, value.json_dict
    elif isinstance(data, str):
        output.raw = data
    elif data is not None:
        output.raw, output.json_dict = to_json(data, indent=2).decode(), data
    return output
