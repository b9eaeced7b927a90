"""The jobs of small_models.py. They import no framework, so that every framework is given the same ones.

Each kind's jobs go alternately to the half for tuning and to the held-out half.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

effects: list[tuple[Any, ...]] = []
"""What the tools have done to the world during the current job."""


@dataclass
class Job:
    """It passes if it had just these `effects`, and its answer fits `says`, `values` and `rule`."""

    name: str
    task: str
    expected: str = "A short answer."
    says: Sequence[str] = ()
    tools: Sequence[Callable[..., str]] = ()
    effects: Sequence[tuple[Any, ...]] = ()
    output: type[BaseModel] | None = None
    values: dict[str, Any] = field(default_factory=dict)
    before: str = ""
    """An earlier task, whose answer is this one's context."""
    rule: Callable[[str], object] | None = None
    feedback: str = ""
    """What the guardrail says of an answer that breaks `rule`. The task does not mention the rule."""

    def passed(self, text: str, parsed: BaseModel | None) -> bool:
        if effects != list(self.effects):
            return False
        if self.output:
            return parsed is not None and repr(parsed.model_dump()).lower() == repr(self.values).lower()
        if self.rule and not self.rule(text.strip()):
            return False
        return all(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text, re.IGNORECASE) for word in self.says)


def _find(table: dict[str, str], key: object) -> str:
    return table.get(str(key).strip().lower(), f"Nothing was found for {key}.")


def get_weather(city: str) -> str:
    """Get the current weather in a city."""
    return _find({"oslo": "Sleet, 3 degrees", "lima": "Fog, 17 degrees"}, city)


def stock_level(product: str) -> str:
    """Get how many units of a product are in stock."""
    return _find({"kettle": "83 units", "kettles": "83 units", "toaster": "12 units"}, product)


def order_status(order_id: int) -> str:
    """Get the status of an order."""
    return _find({"5521": "Held at customs in Rotterdam", "7310": "Delivered"}, order_id)


def share_price(symbol: str) -> str:
    """Get the price of a share by its ticker symbol."""
    return _find({"zorb": "412 dollars"}, symbol)


def multiply(a: int, b: int) -> str:
    """Multiply two numbers."""
    return str(a * b)


def find_manager(employee: str) -> str:
    """Get the name of an employee's manager."""
    return _find({"tom": "Ingrid"}, employee)


def phone_number(name: str) -> str:
    """Get a person's phone number."""
    return _find({"ingrid": "555-0142", "tom": "555-0177", "priya": "555-0163"}, name)


def home_city(name: str) -> str:
    """Get the city that a person lives in."""
    return _find({"marta": "Lima"}, name)


def latest_order(customer: str) -> str:
    """Get the id of a customer's latest order."""
    return _find({"wei": "7310", "omar": "5521"}, customer)


def free_room(day: str) -> str:
    """Find which meeting room is free on a day."""
    return _find({"thursday": "Cedar"}, day)


def book_room(room: str, day: str) -> str:
    """Book a meeting room for a day."""
    effects.append(("book", room.lower().replace("room", "").strip(), day.lower()))
    return "Booked. The reference is R-804."


def refund_order(order_id: int) -> str:
    """Refund an order."""
    effects.append(("refund", order_id))
    return "Refunded 59 euros."


def set_thermostat(degrees: int) -> str:
    """Set the thermostat to a temperature."""
    effects.append(("thermostat", degrees))
    return f"The thermostat is set to {degrees} degrees."


def add_to_cart(product: str, quantity: int) -> str:
    """Add a product to the shopping cart."""
    effects.append(("cart", product.lower().removesuffix("s"), quantity))
    return "Added. The cart's total is 27 euros."


class Person(BaseModel):
    name: str
    age: int


class Book(BaseModel):
    title: str
    year: int


class Review(BaseModel):
    sentiment: Literal["positive", "negative"]


class Ticket(BaseModel):
    department: Literal["billing", "technical", "shipping"]


class Shopping(BaseModel):
    items: list[str]


class Guests(BaseModel):
    names: list[str]


class Product(BaseModel):
    price: float
    in_stock: bool


class Flight(BaseModel):
    origin: str
    destination: str
    seats: int


class Address(BaseModel):
    city: str
    country: str


class Company(BaseModel):
    name: str
    address: Address


class Match(BaseModel):
    winner: Person
    sport: str


def _typed(name: str, task: str, output: type[BaseModel], /, **values: Any) -> Job:
    return Job(name, task, "The requested data.", output=output, values=values)


def _context(name: str, fact: str, question: str, word: str) -> Job:
    return Job(name, question, says=[word], before=f"Write one sentence that states this fact: {fact}")


# fmt: off
TOOLS = [
    Job("weather", "What is the weather in Oslo now?", says=["sleet"], tools=[get_weather]),
    Job("stock", "How many units of the product kettle are in stock?", says=["83"], tools=[stock_level]),
    Job("order", "Where is order 5521?", says=["Rotterdam"], tools=[stock_level, order_status, refund_order]),
    Job("share", "What does a ZORB share cost?", says=["412"], tools=[get_weather, share_price, add_to_cart]),
    Job("multiply", "What is 317 times 3?", says=["951"], tools=[multiply, get_weather]),
    Job("phone", "What is Priya's phone number?", says=["555-0163"], tools=[find_manager, phone_number]),
    Job("book", "Book the room Maple for Friday, and give me the reference.", says=["R-804"], tools=[book_room],
        effects=[("book", "maple", "friday")]),
    Job("refund", "Refund order 7310, and tell me the amount.", says=["59"], tools=[refund_order],
        effects=[("refund", 7310)]),
    Job("thermostat", "Set the thermostat to 21 degrees.", says=["21"], tools=[get_weather, set_thermostat],
        effects=[("thermostat", 21)]),
    Job("cart", "Add 3 candles to the cart, and tell me the total.", says=["27"], tools=[stock_level, add_to_cart],
        effects=[("cart", "candle", 3)]),
    Job("manager's phone", "Find Tom's manager, then get that manager's phone number.", says=["555-0142"],
        tools=[find_manager, phone_number]),
    Job("home weather", "Find the city that Marta lives in, then get the weather there.", says=["fog"],
        tools=[home_city, get_weather]),
    Job("refund latest", "Find Wei's latest order, then refund it.", tools=[latest_order, refund_order],
        effects=[("refund", 7310)]),
    Job("book free", "Find which room is free on Thursday, then book it.", tools=[free_room, book_room],
        effects=[("book", "cedar", "thursday")]),
    Job("no tool: capital", "What is the capital of Italy?", says=["Rome"], tools=[stock_level, book_room]),
    Job("no tool: author", "Who wrote Hamlet?", says=["Shakespeare"], tools=[share_price, refund_order]),
]
TYPED = [
    _typed("person", "Extract the person: Nadia is 34 years old.", Person, name="Nadia", age=34),
    _typed("novel", "Extract the book: the novel Emma came out in 1815.", Book, title="Emma", year=1815),
    _typed("review", "Classify this review: It broke on the first day.", Review, sentiment="negative"),
    _typed("ticket", "Route this ticket: I was charged twice on my invoice.", Ticket, department="billing"),
    _typed("shopping", "List what to buy: We need rice, eggs and tea.", Shopping, items=["rice", "eggs", "tea"]),
    _typed("guests", "List the guests: Ana, Bo and Carl are coming.", Guests, names=["Ana", "Bo", "Carl"]),
    _typed("product", "Extract the product: the lamp costs 19.5 euros and is sold out.", Product, price=19.5,
           in_stock=False),
    _typed("flight", "Extract the booking: 2 seats from Porto to Vienna.", Flight, origin="Porto",
           destination="Vienna", seats=2),
    _typed("company", "Extract the company: Brightfold is based in Lyon, France.", Company, name="Brightfold",
           address={"city": "Lyon", "country": "France"}),
    _typed("match", "Extract the result: Keiko, aged 27, won at tennis.", Match, winner={"name": "Keiko", "age": 27},
           sport="tennis"),
]
CONTEXT = [
    _context("code name", "the project's code name is Heron.", "What is the project's code name?", "Heron"),
    _context("ship", "the ship is called Valdora.", "What is the ship called?", "Valdora"),
    _context("gate", "the flight leaves from gate 46.", "Which gate does the flight leave from?", "46"),
    _context("locker", "the parcel is in locker 219.", "Which locker is the parcel in?", "219"),
    _context("meeting", "the meeting moved from Monday to Wednesday.", "On which day is the meeting?", "Wednesday"),
    _context("paint", "the door was red and is now green.", "What colour is the door now?", "green"),
    _context("owner", "Lena owns the bakery and Raj owns the gym.", "Who owns the gym?", "Raj"),
    _context("pets", "the cat is Miso and the dog is Bruno.", "What is the dog's name?", "Bruno"),
]
GUARDRAILS = [
    Job("shorter", "Describe the ocean.", "A description.", rule=lambda text: 0 < len(text.split()) <= 12,
        feedback="Use at most 12 words."),
    Job("briefer", "Explain what a bicycle is.", "An explanation.", rule=lambda text: 0 < len(text.split()) <= 15,
        feedback="It is too long. Use at most 15 words."),
    Job("mention", "Write a slogan for a coffee shop.", "One slogan.", rule=lambda text: "beanery" in text.lower(),
        feedback="It must include the shop's name, Beanery."),
    Job("include", "Write a one-sentence advert for a shoe sale.", "One sentence.", rule=lambda text: "WALK20" in text,
        feedback="It must include the discount code WALK20."),
    Job("prefix", "Tell the team that the office is closed tomorrow.", "One sentence.", says=["closed"],
        rule=lambda text: text.startswith("NOTICE:"), feedback="It must start with NOTICE:"),
    Job("suffix", "Thank a customer for their order.", "One sentence.",
        rule=lambda text: text.rstrip('."!').endswith("Team Acme"), feedback="It must end with the words Team Acme"),
]
# fmt: on
KINDS = {"tools": TOOLS, "typed": TYPED, "context": CONTEXT, "guardrails": GUARDRAILS}
HALVES = {
    half: [(kind, job) for kind, jobs in KINDS.items() for job in jobs[start::2]]
    for start, half in enumerate(["tuning", "held-out"])
}
