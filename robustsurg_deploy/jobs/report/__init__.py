"""The tables, the timeline and the page that describe a recording."""
