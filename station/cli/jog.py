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
    LAMP = "lamp"
    WEIGH = "weigh"


_PRESS_S = 120


def jog(
    action: Action,
    config: shared.Config,
    output: Annotated[
        str | None, typer.Argument(help="For `fire` and `lamp`: an outlet, or station1.")
    ] = None,
    mm: Annotated[float, typer.Option(min=10, help="For `counts`: how far the belt moves.")] = 1000,
) -> None:
    """Fire one output, measure the encoder's counts per mm, or measure an offset.

    On a PLC, also try an outlet's full lamp and its button, or read the weigh cells.
    """
    from station.commissioning.bench import bench, named_outputs
    from station.config.line import load_line
    from station.service.state import holding_devices

    line = load_line(config)
    lamps = {name: o.lamp for name, o in line.outlets.items() if o.lamp is not None}
    if action == Action.LAMP and output not in lamps:
        raise InputError(f"`lamp` takes an outlet that has one: {', '.join(lamps) or 'none does'}.")
    if action == Action.WEIGH and not line.weigher:
        raise InputError("This line has no weigh cell. Add `weigher` to its config.")
    if action != Action.LAMP and (action == Action.FIRE) != (output is not None):
        raise InputError(f"`fire` alone takes an output: {', '.join(named_outputs(line))}.")
    if action == Action.OFFSET and not (line.belt.counts_per_mm and line.photo_eye):
        raise InputError("This needs an encoder and a photo-eye. Use a tape measure.")
    with holding_devices(line.state_dir), bench(line) as board:
        if output and action == Action.LAMP:
            _try_lamp(board, output, lamps[output])
        elif action == Action.WEIGH:
            _position_when(board, "Run the chain, with a test weight in one cup")
            _show_weights(board)
        elif output:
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


def _try_lamp(board: Bench, outlet: str, lamp: int) -> None:
    from station.line.messages import Lamp

    board.commands.append(Lamp(lamp, lit=True))
    shared.note(f"The lamp of {outlet} is lit. Press its button.")
    try:
        board.run_until(lambda: board.pressed, _PRESS_S)
    finally:
        board.commands.append(Lamp(lamp, lit=False))
    if board.pressed != {lamp}:
        heard = f"Button {min(board.pressed - {lamp})}" if board.pressed else "No button"
        raise StationError(f"{heard} was pressed, and {outlet} has {lamp}. Check its wiring.")
    print(f"The button of {outlet} works.")


def _show_weights(board: Bench) -> None:
    from station.line.messages import UNKNOWN

    if not board.weights:
        raise StationError("No cup was weighed. Check the amplifiers, and the PLC's WeighNow.")
    rows = [
        (
            w.lane + 1,
            "?" if w.cup == UNKNOWN else w.cup,
            "?" if w.decigrams == UNKNOWN else w.decigrams / 10,
        )
        for _, w in board.weights
    ]
    print(shared.table(("lane", "cup", "gross g"), rows))


def _position_when(board: Bench, instruction: str) -> float:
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
