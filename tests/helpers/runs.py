"""Reading what a training run leaves behind."""

import csv


def history(run):
    return list(csv.DictReader((run / "history.csv").read_text().splitlines()))
