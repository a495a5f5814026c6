"""One self-contained HTML page on some flights."""

from racer.report.charts import crossings, over_time, splits
from racer.report.flights import Flight
from racer.report.maps import replay, top_view
from racer.report.series import Series, as_text, series_of
from racer.report.table import table_cells

_STYLE = """body{font:15px system-ui,sans-serif;max-width:1100px;margin:2em auto;padding:0 1em}
table{border-collapse:collapse}
td,th{padding:.3em .8em;border-bottom:1px solid #ddd;text-align:left}"""
_LEGEND = {"orientation": "h", "y": 1.02, "yanchor": "bottom", "itemwidth": 50}
"""The legend grows upward from the plot, and its samples are long enough to show their dashes."""
_LEGEND_ROW_PX = 22


def page(flights: list[Flight]) -> str:
    """Return the page's HTML."""
    series = series_of(flights)
    sections = {
        "Replay (drag to turn, slide to scrub)": replay(series),
        "From above, coloured by speed": top_view(series),
        "Over time": over_time(series),
        "Gate splits": splits(series),
        "Where each opening was crossed, seen from the front": crossings(series),
    }
    title = as_text(", ".join(dict.fromkeys(f.track.name for f in flights if f.track)) or "Races")
    body = f"<h1>{title}</h1>{_table(series)}"
    for number, (heading, figure) in enumerate(sections.items()):
        figure.update_layout(
            template="plotly_white",
            margin={"t": 20, "b": 40, "r": 110},
            height=figure.layout.height + _LEGEND_ROW_PX * len(series) // 2,
            showlegend=True,
            legend=_LEGEND,
            modebar_orientation="v",
        )
        plot = figure.to_html(
            full_html=False,
            include_plotlyjs=number == 0,
            auto_play=False,
            config={"displaylogo": False},
        )
        body += f"<h2>{heading}</h2>{plot}"
    head = f'<meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>'
    return f'<!doctype html><html lang="en">{head}{body}</html>'


def _table(series: list[Series]) -> str:
    """Return the table of results, in which each flight's number is edged with its colour."""
    rows = table_cells([each.flight.result for each in series])
    headings = "".join(f"<th>{heading}</th>" for heading in rows[0])
    html = f"<tr>{headings}</tr>"
    for each, row in zip(series, rows, strict=True):
        cells = "".join(f"<td>{as_text(cell)}</td>" for cell in row.values())
        html += f'<tr style="border-left:6px solid {each.colour}">{cells}</tr>'
    return f"<table>{html}</table>"
