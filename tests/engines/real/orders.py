"""The work that every engine's pipeline does: six nights of sales, counted by shop. It needs no engine.

Each pipeline is `list_shops`, then `count_shop` for each shop with one retry, then `add_up`.
"""

from datetime import date, timedelta
from pathlib import Path

NIGHTS = [f"2026-03-0{day}" for day in range(1, 7)]
PLAIN, RETRIED, NO_SHOPS, FAILING, ONE_SHOP, LAST = NIGHTS
PRIVATE = "x9private"  # in every result, parameter and error, and never in anything that pilot keeps


def plain_nights(count):
    """Those before the six."""
    return [str(date.fromisoformat(PLAIN) - timedelta(days=back)) for back in range(count, 0, -1)]


def shops(night):
    return {NO_SHOPS: [], ONE_SHOP: ["north"]}.get(night, ["north", "south"])


def count(night, shop):
    """The file `mended`, in the working folder, lets the failing night succeed."""
    first_try = Path(f"tried-{night}-{shop}")
    if (night, shop) == (RETRIED, "south") and not first_try.exists():
        first_try.touch()
        raise ConnectionError(f"postgresql://sales:{PRIVATE}@db.example.test/sales hung up")
    if (night, shop) == (FAILING, "north") and not Path("mended").exists():
        raise ValueError(f"/srv/{PRIVATE}/north.csv has no header")
    return {"rows": rows(night, shop)}


def rows(night, shop):
    return 10 * int(night[-1]) + len(shop) + (shop == "south")


def add_up(counts):
    return {"rows": sum(one["rows"] for one in counts), "owner": f"{PRIVATE}@example.test"}
