import sys
import threading
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli import shared
from station.errors import InputError, StationError

if TYPE_CHECKING:
    from station.commissioning.bench import Bench


class Action(StrEnum):
    FIRE = "fire"
    COUNTS = "counts"
    OFFSET = "offset"


def jog(
    action: Action,
    config: shared.Config,
    output: Annotated[
        str | None, typer.Argument(help="For `fire`: an outlet, or station1.")
    ] = None,
    mm: Annotated[float, typer.Option(min=10, help="For `counts`: how far the belt moves.")] = 1000,
) -> None:
    """Fire one output, measure the encoder's counts per mm, or measure an offset."""
    from station.commissioning.bench import bench, named_outputs
    from station.config.line import load_line
    from station.service.state import holding_devices

    line = load_line(config)
    if (action == Action.FIRE) != (output is not None):
        raise InputError(f"`fire` alone takes an output: {', '.join(named_outputs(line))}.")
    if action == Action.OFFSET and not (line.belt.counts_per_mm and line.photo_eye):
        raise InputError("This needs an encoder and a photo-eye. Use a tape measure.")
    with holding_devices(line.state_dir), bench(line) as board:
        if output:
            board.fire(output)
            print(f"Fired {output}.")
        elif action == Action.COUNTS:
            start = _position_when(board, "Mark the belt beside a mark on the frame")
            counts = _position_when(board, f"Move the belt forward by {mm:g} mm") - start
            if counts <= 0:
                remedy = (
                    "backwards. Swap its A and B wires" if counts else "nothing. Check its wiring"
                )
                raise StationError(f"The encoder counted {remedy}.")
            print(f"counts_per_mm: {counts / mm:.4f}")
        else:
            instruction = (
                "Run one fruit through the photo-eye, and stop with its middle at the place"
            )
            if line.rollers:
                instruction = (
                    "Mark the next cup to reach the sensor, run the chain, and stop with that "
                    "cup's middle at the place"
                )
            there = _position_when(board, instruction)
            edges = board.edges[:2] if line.rollers else board.edges  # other cups follow it
            if [blocked for _, blocked in edges] != [True, False]:
                raise StationError(
                    "The cup sensor saw no whole cup first. Start with it clear."
                    if line.rollers
                    else "The photo-eye did not see just one fruit. Check its active_low."
                )
            middle = (edges[0][0] + edges[1][0]) / 2
            print(f"offset_mm: {(there - middle) * line.belt.mm_per_count:.1f}")


def _position_when(board: "Bench", instruction: str) -> float:
    """Keep up the heartbeat while the technician does as asked."""
    shared.note(f"{instruction}, then press Enter.")
    answers: list[str] = []
    reader = threading.Thread(target=lambda: answers.append(sys.stdin.readline()), daemon=True)
    reader.start()
    board.run_until(lambda: answers)
    if not answers[0]:
        raise InputError("This needs someone at the terminal to press Enter.")
    board.run_until(lambda: False, 0.1)
    return board.odometer.position_mm
