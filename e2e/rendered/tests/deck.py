"""Writes a deck with one of everything."""

import pptx
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches

from .picture import picture

TITLE, TITLE_ONLY = 0, 5


def box(*inches):
    return [Inches(length) for length in inches]


def add_slide(deck, title, layout=TITLE_ONLY):
    slide = deck.slides.add_slide(deck.slide_layouts[layout])
    slide.shapes.title.text = title
    return slide


def add_columns(shapes):
    """The right column is made first, and each from the bottom up."""
    shapes.add_textbox(*box(5.5, 2.6, 4, 3)).text = "Buses wait in traffic"
    shapes.add_textbox(*box(5.5, 2, 4, 0.5)).text = "By road"
    shapes.add_textbox(*box(0.5, 2.6, 4, 3)).text = "Boats leave hourly"
    shapes.add_textbox(*box(0.5, 2, 4, 0.5)).text = "By sea"


def add_group_and_table(shapes):
    group = shapes.add_group_shape().shapes
    group.add_textbox(*box(1, 1.8, 3, 0.5)).text = "Load cargo"
    group.add_textbox(*box(5, 1.8, 3, 0.5)).text = "Cast off"
    table = shapes.add_table(3, 3, *box(1, 3, 8, 2)).table
    texts = ["Route", "Vessel", "Seats", "Coastal", "Puffin", "140", "", "Gannet", "215"]
    for index, text in enumerate(texts):
        table.cell(*divmod(index, 3)).text = text
    table.cell(1, 0).merge(table.cell(2, 0))


def add_bars(shapes):
    data = CategoryChartData()
    data.categories = ["Spring", "Summer"]
    data.add_series("Adults", [1234, 2871])
    data.add_series("Children", [417, 963])
    chart = shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, *box(1, 2, 8, 5), data).chart
    chart.chart_title.text_frame.text = "Tickets sold"
    chart.has_legend = True


def add_scatter(shapes):
    data = XyChartData()
    series = data.add_series("Litres")
    series.add_data_point(11.5, 37.25)
    series.add_data_point(18.5, 92.75)
    shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, *box(1, 2, 8, 5), data)


def write_deck(path):
    deck = pptx.Presentation()
    first = add_slide(deck, "Ferry review", TITLE)
    first.placeholders[1].text = "Winter timetable"
    first.notes_slide.notes_text_frame.text = "Thank the crew."
    add_columns(add_slide(deck, "Choices").shapes)
    add_group_and_table(add_slide(deck, "Fleet").shapes)
    add_bars(add_slide(deck, "Passengers").shapes)
    add_scatter(add_slide(deck, "Fuel").shapes)
    add_slide(deck, "Reserve plan").element.set("show", "0")
    add_slide(deck, "Harbour view").shapes.add_picture(picture(), *box(2, 2, 4, 3))
    deck.save(path)
