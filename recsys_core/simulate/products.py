"""What the demo insurer sells, and who tends to need it when."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Product:
    item_id: str
    name: str
    line: str
    price_band: str
    demand: float
    # The service on the website that people with this need tend to open.
    service: str
    requires: str | None = None
    # Change in log demand per 20 years of age, and per doubling of income.
    age_slope: float = 0.0
    income_slope: float = 0.0
    peak_month: int | None = None

    def appeal(self, age: int, income: float, month: int) -> float:
        """Relative chance of needing this product. Gender plays no part."""
        exponent = self.age_slope * (age - 48) / 20 + self.income_slope * math.log2(income / 45_000)
        if self.peak_month is not None:
            exponent += 0.7 * math.cos(2 * math.pi * (month - self.peak_month) / 12)
        return self.demand * math.exp(exponent)


PRODUCTS = (
    Product("car", "Car insurance", "Motor", "high", 22, "Annual mileage"),
    Product("contents", "Contents insurance", "Home", "mid", 11, "Valuables list", age_slope=-0.4),
    Product("house", "House insurance", "Home", "high", 8, "Building details", age_slope=0.3),
    Product("travel", "Travel insurance", "Leisure", "low", 10, "Travel card", peak_month=6),
    Product("accident", "Accident insurance", "Health", "mid", 9, "Employment", age_slope=-0.3),
    Product("pet", "Pet insurance", "Health", "mid", 5, "Vet finder"),
    Product(
        "holiday-home", "Holiday home insurance", "Home", "high", 4, "Second address",
        age_slope=0.5, income_slope=0.4, peak_month=5,
    ),
    Product("caravan", "Caravan insurance", "Leisure", "mid", 3, "Towing guide", peak_month=4),
    Product("boat", "Boat insurance", "Leisure", "high", 2.5, "Harbour list", income_slope=0.5),
    Product("roadside", "Roadside assistance", "Motor", "low", 12, "Garage finder", "car"),
    Product("windscreen", "Windscreen cover", "Motor", "low", 8, "Car excess", "car"),
    Product(
        "electronics", "Electronics cover", "Home", "low", 9, "Receipts", "contents",
        age_slope=-0.5,
    ),
    Product("bicycle", "Bicycle cover", "Home", "low", 6, "Approved locks", "contents"),
    Product("pipes", "Pipe and drain cover", "Home", "mid", 10, "Water damage guide", "house"),
    Product(
        "winter-sports", "Winter sports cover", "Leisure", "low", 8, "Ski checklist", "travel",
        age_slope=-0.3, peak_month=12,
    ),
    Product("dental", "Dental cover", "Health", "low", 9, "Clinic finder", "accident"),
)  # fmt: skip

BY_ID = {product.item_id: product for product in PRODUCTS}

# What is often bought in the same basket.
COMPANIONS = {
    "house": "contents",
    "contents": "travel",
    "car": "accident",
    "caravan": "travel",
    "holiday-home": "boat",
    "roadside": "windscreen",
    "electronics": "bicycle",
}

# The chance of holding a product from before the website's log begins.
HELD_BEFORE = {"car": 0.5, "contents": 0.5, "house": 0.25, "accident": 0.25, "travel": 0.2}
