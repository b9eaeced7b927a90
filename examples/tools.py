"""An agent with three kinds of tool: a function, a class and a built-in one.

Run it with `python examples/tools.py`. It uses the model named in MODEL, or else a scripted one that needs no key.
"""

import os
import tempfile
from pathlib import Path

from crewrt import Agent, Crew, Task
from crewrt.testing import ScriptedLLM, tool_call, tool_calls
from crewrt.tools import BaseTool, FileReadTool, ToolError, tool

PRICES = {"kettle": 30.0, "mug": 6.0}


@tool(idempotent=True)
async def unit_price(product: str) -> float:
    """The price of one unit of a product, in euros."""
    if product not in PRICES:
        raise ToolError(f"We sell only: {', '.join(PRICES)}.")
    return PRICES[product]


class Quote(BaseTool):
    name: str = "Write quote"
    description: str = "Write the final quote for a net total in euros."
    result_as_answer: bool = True
    vat: float

    def _run(self, net: float) -> str:
        return f"Net {net:.2f} EUR, with VAT {net * (1 + self.vat):.2f} EUR."


SCRIPT = [
    tool_call("read_a_files_content"),
    tool_calls(("unit_price", {"product": "kettle"}), ("unit_price", {"product": "mug"})),
    tool_call("write_quote", net=54),
]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "order.txt").write_text("1 kettle\n4 mugs\n")
        clerk = Agent(
            role="Sales clerk",
            goal="Quote orders exactly",
            backstory="You look up every price.",
            llm=os.environ.get("MODEL") or ScriptedLLM(SCRIPT),
            tools=[FileReadTool("order.txt", base_dir=folder), unit_price, Quote(vat=0.2)],
        )
        task = Task(description="Read the order and quote it.", expected_output="The quote.", agent=clerk)
        print(Crew(agents=[clerk], tasks=[task], verbose=True).kickoff())


if __name__ == "__main__":
    main()
