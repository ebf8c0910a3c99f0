"""The way in to a new fruit and the cameras, and backups."""

import time

from flask import Blueprint, Response, render_template, request, send_file

from station.console import work
from station.console.actions import Done, action, need_engineer
from station.console.context import site, who

pages = Blueprint("setup", __name__)


@pages.get("/setup")
def setup() -> str:
    return render_template("setup.html", job=site().backing_up, config=site().config)


@pages.post("/setup/backup")
@action(engineer=True)
def back_up() -> Done:
    site().backing_up.start(work.make_backup, site().config, who())
    return Done("", "/setup")


@pages.get("/setup/backup.zip")
def download() -> Response:
    need_engineer()  # it holds the users' password hashes
    job = site().backing_up
    job.result(request.args.get("id"))
    path = (job.folder / work.BACKUP_FILE).absolute()
    name = time.strftime("station-%Y-%m-%d-%H%M.zip", time.localtime(path.stat().st_mtime))
    return send_file(path, as_attachment=True, download_name=name)
