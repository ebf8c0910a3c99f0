import contextlib

from station.config.line import Records
from station.records.database import connect
from station.records.recorder import Recorder


def stored(folder, records, **budgets):
    made = Recorder(folder, Records(**budgets))
    for record in records:
        made.fruit(record)
    made.close()
    return contextlib.closing(connect(folder))
