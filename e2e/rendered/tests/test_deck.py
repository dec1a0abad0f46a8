"""The deck says the same in each of its formats."""

import pytest

from rendered.tests.facts import check, in_order, row, under

FACTS = {
    "title": in_order(r"^# Slide 1\b", "Ferry review", "Winter timetable", r"^# Slide 2\b"),
    "notes": in_order(under("### Speaker notes", "Thank the crew"), r"^# Slide 2\b"),
    "columns": in_order("Choices", "By sea", "Boats leave", "By road", "Buses wait"),
    "group": in_order(r"^# Slide 3\b", "Load cargo", "Cast off", "Route"),
    "table": in_order(row("Route", "Vessel", "Seats"), row("Coastal", "Puffin", "140")),
    "cell merged down": row("Coastal", "Gannet", "215"),
    "hidden slide": in_order(r"^# Slide 6 \(hidden\)", "Reserve plan", r"^# Slide 7(?! \(hidden)"),
    "picture": in_order(r"^# Slide 7\b", r"\[Picture \d"),
}
CHARTS = {
    "title": in_order(r"^# Slide 4\b", "Tickets sold", r"^# Slide 5\b"),
    "bars": in_order(
        row("Adults", "Children"), row("Spring", "1,?234", "417"), row("Summer", "2,?871", "963")
    ),
    "scatter": in_order("Litres", row(r"11\.5", r"37\.25"), row(r"18\.5", r"92\.75")),
}


@pytest.mark.parametrize("fact", FACTS)
@pytest.mark.parametrize("extension", ["pptx", "ppt", "odp"])
def test_deck(read, extension, fact):
    check(FACTS[fact], read(extension))


@pytest.mark.parametrize("fact", CHARTS)
@pytest.mark.parametrize("extension", ["pptx", "odp"])
def test_chart(read, extension, fact):
    check(CHARTS[fact], read(extension))
