"""How a retrained model compares with the running one, and whether it may take its place."""

from station.config.document import Section

LEAST_GRADED = 6
ENOUGH_HELD_OUT = 30


class Score(Section):
    """Where fruit that people graded would go."""

    right: int = 0
    too_good: int = 0
    too_poor: int = 0
    rechecked: int = 0


class Comparison(Section):
    running_model: str
    grades: tuple[str, ...]
    taught: int
    marks: int
    held_out: dict[str, int]
    """By true grade: the fruit that neither model has learned from."""
    running: Score
    candidate: Score
    moved: int
    """How many of those, and of the line's latest fruit, would change outlet."""
    outlets: dict[str, tuple[int, int]]
    """The line's latest fruit that nobody graded, under each model."""
    reprieved: int = 0
    """Those of them that it would pack in place of rejecting, if nobody has overruled a reject."""
    held_by_limits: int
    """Fruit to which a person gave a better grade than the limits allow."""

    @property
    def objection(self) -> str | None:
        """Why it may not be promoted."""
        running, candidate = self.running, self.candidate
        if len(self.held_out) < 2:
            return (
                "The fruit that are kept for comparing are not of two grades, so they prove "
                "nothing. Grade more fruit, both good and bad, and retrain."
            )
        if not self.moved:
            return "No fruit would change outlet, so there is nothing to promote."
        if not candidate.right:
            return "The new model sends no fruit to the right outlet. Grade more, and retrain."
        if candidate.too_good > running.too_good:
            return (
                "The new model sends more fruit to too good an outlet. Grade more of the poorer "
                "fruit, and retrain."
            )
        if self.reprieved:
            return (
                f"The new model would pack {self.reprieved} of the latest fruit that are now "
                "rejected, and nobody asked for that. Grade more rejects, and retrain."
            )
        # A fruit that no longer reaches too good a box is a gain, even if it is only rechecked.
        if candidate.right - candidate.too_good <= running.right - running.too_good:
            return "The new model does no better than the running one. Grade more, and retrain."
        return None
