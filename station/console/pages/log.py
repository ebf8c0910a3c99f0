"""Alarms, and who did what."""

from flask import Blueprint, render_template, request

from station.console import forms
from station.console.context import db
from station.records import search

pages = Blueprint("log", __name__)


@pages.get("/log")
def log() -> str:
    asked = request.args
    words, kind = asked.get("q", ""), asked.get("kind", "")
    events = search.find_events(
        db(), words, kind, forms.day(asked, "day"), forms.whole(asked, "before")
    )
    older = events[-1]["seq"] if len(events) == search.EVENTS else None
    return render_template("log.html", events=events, older=older)
