"""What a stored run's requests cost."""

from collections.abc import Sequence

from crewrt.errors import StoreError
from crewrt.journal import places
from crewrt.journal.entries import Charge
from crewrt.journal.reader import read
from crewrt.journal.spending import add_costs, cost_of
from crewrt.store import Entry
from crewrt.store.catalog import PERIOD_SECONDS, Amount, Bill


def bill_of(entries: Sequence[Entry]) -> Bill:
    try:
        tree = read(entries)
    except StoreError:  # a damaged run must not hide the others
        return Bill(None, 0)
    # A child that is a run of its own has these on its own bill.
    copies = {id(entry) for each in tree.walk() for place, entry in each.find(Charge) if places.is_copied_charge(place)}
    costs, tokens = [], 0
    items: dict[tuple[int, str], Amount] = {}
    for _, charge in tree.charges():
        cost, used = cost_of(charge), (charge.usage or {}).get("total_tokens", 0)
        costs.append(cost)
        tokens += used
        if id(charge) not in copies:
            model = "/".join(filter(None, (charge.provider, charge.model)))
            key = (int(charge.start // PERIOD_SECONDS), model)
            items[key] = items.get(key, Amount()).plus(Amount(cost or 0.0, used, 1, int(cost is None)))
    return Bill(add_costs(costs), tokens, items)
